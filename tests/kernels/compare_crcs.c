/* Runs the processor's CRC-32C against the table's, and prints which of them is in use. */
#include <stdio.h>

#include "twodelta/_kernels/crc32c.h"

int main(void) {
    static uint8_t bytes[4000];
    td_prepare_crc();
    td_crc_function chosen = td_crc_for(td_default_level());
    if (chosen(0, (const uint8_t *)"123456789", 9) != 0xE3069283u) return 1;
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (uint8_t)(i * i * 2654435761u >> 13);
    for (size_t n = 0; n < sizeof bytes - 8; n++) {
        const uint8_t *start = bytes + n % 8;
        if (chosen((uint32_t)n, start, n) != td_crc_portable((uint32_t)n, start, n)) return 2;
    }
    puts(chosen == td_crc_portable ? "table" : "hardware");
    return 0;
}
