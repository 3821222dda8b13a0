/* Cells in rows, reached through pointers as a grid of run-time size is. */
struct grid {
    int width, height;
    float **rows;
};

/* One explicit step of the heat equation. The border is left as it is. */
void diffuse(const struct grid *from, struct grid *to, float rate);
