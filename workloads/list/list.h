#include <stdint.h>

struct node {
    struct node *next;
    uint32_t key;
    uint16_t visits;
};

struct totals {
    uint32_t count, key_sum, descents;
};

/* Steps each key through a random sequence, counts the visit, and adds to the totals. */
void list_update(struct node *head, struct totals *totals);
struct node *list_sort(struct node *head);
