#include <stdint.h>

#include "steps.h"

int boost(int value) {
    return value + steps[0] + steps[1];
}
