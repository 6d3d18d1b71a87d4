// Built only to learn what a compiler reads and runs.
int main(void) { return 0; }
