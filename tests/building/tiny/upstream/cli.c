#include <stdio.h>

#include "tiny.h"

int main(void) {
    printf(LOUD ? "ANSWER %d\n" : "answer %d\n", tiny_answer());
    return 0;
}
