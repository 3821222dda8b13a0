struct vector {
    float x, y, z;
};

struct body {
    struct vector *position, *velocity;
    float inverse_mass;
    int steps;
};

struct spring {
    struct body *first, *second;
    float stiffness;
};

void spring_step(const struct spring *spring, float interval);
