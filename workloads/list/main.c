/* Each round scrambles the keys and sorts. The walk after a sort must meet every node and no descent. */
#include "list.h"
#include <stdio.h>

enum { NODES = 1024, ROUNDS = 8, WALKS = 6 };

static struct node nodes[NODES];

int main(void) {
    struct node *head = NULL;
    for (uint32_t i = 0; i < NODES; i++) {
        nodes[i] = (struct node){head, i * 0x9e3779b9, 0};
        head = &nodes[i];
    }
    uint32_t digest = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct totals totals = {0, 0, 0};
        head = list_sort(head);
        list_update(head, &totals);
        if (totals.count != NODES || totals.descents) return puts("list: not sorted"), 1;
        for (int walk = 1; walk < WALKS; walk++) list_update(head, &totals);
        digest = digest * 31 + totals.key_sum + totals.descents;
    }
    printf("list %08x\n", digest);
    return head->visits != ROUNDS * WALKS;
}
