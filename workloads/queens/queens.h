enum { MAX_SIDE = 16 };

unsigned count_placements(int side);
