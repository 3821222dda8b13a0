/* Fills the coprocessor's four S-boxes. */
#include <stdint.h>

void opsmith_set_box0(uint32_t index, uint32_t word), opsmith_set_box1(uint32_t index, uint32_t word);
void opsmith_set_box2(uint32_t index, uint32_t word), opsmith_set_box3(uint32_t index, uint32_t word);

static void load_boxes(const uint32_t boxes[4][256]) {
    for (int i = 0; i < 256; i++) {
        uint32_t a = boxes[0][i], b = boxes[1][i], c = boxes[2][i], d = boxes[3][i];
        opsmith_set_box0(i, a), opsmith_set_box1(i, b), opsmith_set_box2(i, c), opsmith_set_box3(i, d);
    }
}
