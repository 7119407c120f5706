/* Stands in for an agent, through files in C:\agent.
 *
 * It writes its arguments to `arguments`, and keeps that open, so that Windows refuses to delete it.
 * It waits until there is an `answer`, and prints it.
 *
 * With `-c` it runs `hook.cmd` instead. Like an agent, it then waits until every process has closed the pipe.
 */
#include <stdio.h>
#include <string.h>
#include <windows.h>

int main(int count, char **arguments) {
    if (count > 1 && strcmp(arguments[1], "-c") == 0) {
        FILE *hook = _popen("C:\\agent\\hook.cmd", "r");
        while (fgetc(hook) != EOF) {}
        return _pclose(hook);
    }
    FILE *record = fopen("C:\\agent\\arguments", "wb");
    for (int index = 1; index < count; index++) {
        fprintf(record, "%s\n", arguments[index]);
    }
    fflush(record);

    FILE *answer;
    while (!(answer = fopen("C:\\agent\\answer", "rb"))) {
        Sleep(50);
    }
    for (int byte; (byte = fgetc(answer)) != EOF;) {
        putchar(byte);
    }
    return 0;
}
