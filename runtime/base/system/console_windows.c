/* Implements console.h with the console's control events, for Windows. */
#include "runtime/base/system/console.h"

#include "runtime/base/system/system.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void (*run_before_ending)(const char *cause);
static void (*run_instead_of_ending)(void);
static UINT code_page_before;

/* The console outlives the program, and keeps its code page. */
static void restore_code_page(void)
{
    SetConsoleOutputCP(code_page_before);
}

static void prepare_streams(void)
{
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    code_page_before = GetConsoleOutputCP();
    if (SetConsoleOutputCP(CP_UTF8))
        atexit(restore_code_page);
    /* The line of progress is erased by an escape sequence. */
    HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
    DWORD mode;
    if (GetConsoleMode(errors, &mode))
        SetConsoleMode(errors, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

/* The arguments of main are in a code page that lacks most of Unicode. Their replacements last as
 * long as the program. */
bool console_prepare(int *argc, char ***argv)
{
    prepare_streams();
    WCHAR **wide = CommandLineToArgvW(GetCommandLineW(), argc);
    char **words = *argv = wide ? calloc((size_t)*argc + 1, sizeof *words) : NULL;
    bool converted = words;
    for (int i = 0; converted && i < *argc; i++) {
        int size = WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, NULL, 0, NULL, NULL);
        words[i] = malloc((size_t)size);
        converted =
            words[i] && WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, words[i], size, NULL, NULL);
    }
    LocalFree(wide);
    return converted;
}

/* Returning FALSE passes the event on to the default handler, which ends the program. */
static BOOL WINAPI handle_event(DWORD event)
{
    bool is_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
    if (is_key && run_instead_of_ending) {
        run_instead_of_ending();
        return TRUE;
    }
    run_before_ending(is_key ? "Ctrl-C" : "the closing of its console");
    restore_code_page();
    return FALSE;
}

void console_before_ending(void (*last_act)(const char *cause))
{
    run_before_ending = last_act;
    SetConsoleCtrlHandler(handle_event, TRUE);
}

void console_instead_of_ending(void (*handler)(void))
{
    run_instead_of_ending = handler;
}

/* A pipe cannot be asked whether it has room. */
void console_write_last_words(const char *text)
{
    HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
    DWORD written;
    if (GetFileType(errors) != FILE_TYPE_PIPE)
        WriteFile(errors, text, (DWORD)strlen(text), &written, NULL);
}

int console_create_nameless_file(const char *folder)
{
    (void)folder;
    return -1;
}

bool console_name_file(int descriptor, const char *path)
{
    (void)descriptor, (void)path;
    errno = ENOSYS;
    return false;
}
