/* Prints the settings as troff, for pgshim(7). Runs during the build. */
#include <stdio.h>

#include "core/settings/settings.h"

static void print_text(const char *text)
{
    for (; *text; text++) {
        if (*text == '-' || *text == '\\')
            putchar('\\');
        putchar(*text == '\\' ? 'e' : *text);
    }
}

int main(void)
{
    for (const struct pgs_setting *setting = pgs_setting_table; setting->name; setting++) {
        char accepted[PGS_SETTING_TEXT];
        printf(".TP\n.B %s\n\\&", setting->name);
        print_text(setting->help);
        if (setting->kind != PGS_SETTING_STRING) {
            fputs("\nTakes ", stdout);
            print_text(pgs_setting_accepts(setting, accepted));
            putchar('.');
        }
        if (*setting->preset) {
            fputs("\nThe default is \\fB", stdout);
            print_text(setting->preset);
            fputs("\\fR.", stdout);
        }
        putchar('\n');
    }
    return fflush(stdout) != 0;
}
