void accumulate(int *a, float *b, int count);
