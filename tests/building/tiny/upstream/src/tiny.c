#include "tiny.h"

const char *tiny_built_from = __FILE__ " " COMMIT " " __DATE__ " " __TIME__;

int tiny_answer(void) {
    int answer = 40;
    return answer;
}
