/* Sends packets through four tunnels and back. The arguments are the packets' size, 0 for a mix, and how many go
   through one tunnel in a row. */
#include "esp.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TUNNELS = 4, PACKETS = 32 };

static const uint16_t mix[8] = {64, 576, 64, 128, 1536, 64, 256, 1024};
static struct association tunnels[TUNNELS];
static struct gateway gateway;
static uint8_t packet[MAX_PACKET], wire[MAX_PACKET + ESP_OVERHEAD], back[MAX_PACKET + 8];
static size_t wire_length;
static uint32_t seed = 1;

static void fill(uint8_t *bytes, size_t count) {
    while (count--) *bytes++ = (seed = seed * 1664525 + 1013904223) >> 24;
}

static void configure(void) {
    for (int i = 0; i < TUNNELS; i++) {
        uint8_t key[16 + HMAC_KEY_BYTES];
        fill(key, sizeof key);
        tunnels[i].index = seed;
        blowfish_set_key(&tunnels[i].cipher, key, 16);
        hmac_set_key(&tunnels[i].mac, key + 16);
        esp_add(&gateway, &tunnels[i]);
    }
    for (uint32_t i = 0; i < POLICIES; i++)
        gateway.policies[i] = (struct policy){0x0a000000, 0xff000000, 0xc0a80000 + (i << 8), 0xffffff00, i % 2 * 17,
                                              &tunnels[i % TUNNELS]};
}

__attribute__((noinline)) size_t round_trip(size_t length) {
    wire_length = esp_protect(&gateway, packet, length, wire);
    return esp_open(&gateway, wire, wire_length, back);
}

/* The first case of RFC 2202. */
static int hmac_is_right(void) {
    uint8_t key[HMAC_KEY_BYTES];
    uint32_t digest[5];
    struct hmac mac;
    hmac_set_key(&mac, memset(key, 0x0b, sizeof key));
    hmac_sha1(&mac, (const uint8_t *)"Hi There", 8, digest);
    return digest[0] == 0xb6173186 && digest[4] == 0xf146be00;
}

int main(int count, char **arguments) {
    unsigned size = count > 1 ? atoi(arguments[1]) : 0, burst = count > 2 ? atoi(arguments[2]) : 8;
    if ((size && (size < 64 || size > MAX_PACKET)) || !burst) return puts("ipsec: give 64 to 1536 bytes and a burst"), 2;
    if (!hmac_is_right()) return puts("ipsec: wrong test vector"), 1;
    configure();
    uint32_t sum = 0;
    for (unsigned i = 0; i < PACKETS; i++) {
        size_t length = size ? size : mix[i % 8];
        fill(packet, length);
        packet[0] = 0x45, packet[9] = 17, packet[12] = 10;
        put_word(packet + 16, 0xc0a80001 + ((i / burst % TUNNELS + i % 8 * TUNNELS) << 8));
        if (round_trip(length) != length || memcmp(packet, back, length)) return puts("ipsec: a packet changed"), 1;
        sum = sum * 31 + get_word(wire + wire_length - 4);
    }
    if (esp_open(&gateway, wire, wire_length, back)) return puts("ipsec: a replay passed"), 1;
    wire[7] ^= 0x80;
    if (esp_open(&gateway, wire, wire_length, back)) return puts("ipsec: a forgery passed"), 1;
    printf("ipsec %08x\n", sum);
    return 0;
}
