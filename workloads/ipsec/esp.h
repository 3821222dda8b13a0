#include "blowfish.h"
#include "hmac.h"

enum { MAX_PACKET = 1536, ESP_OVERHEAD = 40, POLICIES = 32, BUCKETS = 16 };

struct association {
    uint32_t index, sent, highest_received;
    /* Bit n is set once the packet n before the highest has arrived. */
    uint64_t window;
    struct block vector;
    struct blowfish cipher;
    struct hmac mac;
    struct association *next;
};

struct policy {
    uint32_t source, source_mask, destination, destination_mask;
    /* 0 for any. */
    uint8_t protocol;
    struct association *association;
};

struct gateway {
    struct policy policies[POLICIES];
    struct association *buckets[BUCKETS];
};

void esp_add(struct gateway *gateway, struct association *association);
/* Each gives the length of what it wrote to `out`, or 0 if it drops the packet. */
size_t esp_protect(struct gateway *gateway, const uint8_t *packet, size_t length, uint8_t *out);
size_t esp_open(struct gateway *gateway, const uint8_t *esp, size_t length, uint8_t *out);
