/* ESP in tunnel mode (RFC 4303), with Blowfish-CBC (RFC 2451) and HMAC-SHA1-96 (RFC 2404). */
#include "esp.h"
#include <string.h>

/* Each task stays a function, so that a profile tells them apart. */
#define TASK __attribute__((noinline)) static

enum { HEADER = 16, CHECK = 12, IPV4 = 4 };

static struct association **bucket(struct gateway *gateway, uint32_t index) {
    return &gateway->buckets[(index ^ index >> 16) % BUCKETS];
}

void esp_add(struct gateway *gateway, struct association *association) {
    association->next = *bucket(gateway, association->index);
    *bucket(gateway, association->index) = association;
}

TASK struct association *lookup_policy(const struct gateway *gateway, const uint8_t *packet) {
    uint32_t source = get_word(packet + 12), destination = get_word(packet + 16);
    for (const struct policy *p = gateway->policies; p < gateway->policies + POLICIES; p++)
        if ((source & p->source_mask) == p->source && (destination & p->destination_mask) == p->destination &&
            (!p->protocol || p->protocol == packet[9]))
            return p->association;
    return NULL;
}

/* The association of a packet, unless it is a replay. */
TASK struct association *lookup_association(struct gateway *gateway, uint32_t index, uint32_t sequence) {
    struct association *found = *bucket(gateway, index);
    while (found && found->index != index) found = found->next;
    if (!found || sequence > found->highest_received) return found;
    uint32_t age = found->highest_received - sequence;
    return age >= 64 || (found->window >> age & 1) ? NULL : found;
}

static void note_arrival(struct association *association, uint32_t sequence) {
    if (sequence > association->highest_received) {
        uint32_t step = sequence - association->highest_received;
        association->window = step < 64 ? association->window << step : 0;
        association->highest_received = sequence;
    }
    association->window |= (uint64_t)1 << (association->highest_received - sequence);
}

static struct block get_block(const uint8_t *p) { return (struct block){get_word(p), get_word(p + 4)}; }

static void put_block(uint8_t *p, struct block block) { put_word(p, block.left), put_word(p + 4, block.right); }

TASK void cipher_packet(const struct blowfish *cipher, int decrypts, const uint8_t *vector, const uint8_t *in,
                        size_t count, uint8_t *out) {
    struct block blocks[MAX_PACKET / 8 + 1];
    for (size_t i = 0; i < count; i++) blocks[i] = get_block(in + 8 * i);
    if (decrypts) blowfish_decrypt_cbc(cipher, get_block(vector), blocks, count);
    else blowfish_encrypt_cbc(cipher, get_block(vector), blocks, count);
    for (size_t i = 0; i < count; i++) put_block(out + 8 * i, blocks[i]);
}

TASK void hmac_packet(const struct hmac *mac, const uint8_t *esp, size_t length, uint8_t check[CHECK]) {
    uint32_t digest[5];
    hmac_sha1(mac, esp, length, digest);
    for (int i = 0; i < CHECK / 4; i++) put_word(check + 4 * i, digest[i]);
}

size_t esp_protect(struct gateway *gateway, const uint8_t *packet, size_t length, uint8_t *out) {
    struct association *association = lookup_policy(gateway, packet);
    if (!association || length > MAX_PACKET) return 0;
    uint8_t *payload = out + HEADER;
    size_t padded = (length + 2 + 7) / 8 * 8, padding = padded - 2 - length;
    put_word(out, association->index);
    put_word(out + 4, ++association->sent);
    put_block(out + 8, association->vector);
    memcpy(payload, packet, length);
    for (size_t i = 0; i < padding; i++) payload[length + i] = i + 1;
    payload[padded - 2] = padding, payload[padded - 1] = IPV4;
    cipher_packet(&association->cipher, 0, out + 8, payload, padded / 8, payload);
    association->vector = get_block(payload + padded - 8);
    hmac_packet(&association->mac, out, HEADER + padded, payload + padded);
    return HEADER + padded + CHECK;
}

size_t esp_open(struct gateway *gateway, const uint8_t *esp, size_t length, uint8_t *out) {
    size_t padded = length - HEADER - CHECK;
    if (padded < 24 || padded > MAX_PACKET + 8 || padded % 8) return 0;
    struct association *association = lookup_association(gateway, get_word(esp), get_word(esp + 4));
    if (!association) return 0;
    uint8_t check[CHECK], difference = 0;
    hmac_packet(&association->mac, esp, HEADER + padded, check);
    for (int i = 0; i < CHECK; i++) difference |= check[i] ^ esp[HEADER + padded + i];
    if (difference) return 0;
    note_arrival(association, get_word(esp + 4));
    cipher_packet(&association->cipher, 1, esp + 8, esp + HEADER, padded / 8, out);
    if (out[padded - 1] != IPV4 || out[padded - 2] + 22u > padded) return 0;
    return lookup_policy(gateway, out) == association ? padded - 2 - out[padded - 2] : 0;
}
