#include "runner/db/password.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "text.h"

#define NO_KEY (-1)

/* Reads byte by byte, so that no copy stays behind in a stream's buffer. */
static char *read_line(int fd, int interrupt_key, bool *interrupted)
{
    struct text line = {0};
    bool any = false;
    unsigned char byte;
    while (!*interrupted && read(fd, &byte, 1) == 1) {
        any = true;
        if (byte == '\n')
            break;
        *interrupted = byte == interrupt_key;
        if (byte != '\r')
            text_add_char(&line, (char)byte);
    }
    if (any && !*interrupted)
        return text_take(&line);
    password_free(line.data);
    return NULL;
}

static char *ask_terminal(int terminal, const struct termios *saved)
{
    /* Ctrl-C ends the line instead of the program, which would leave the echo off. */
    struct termios quiet = *saved;
    quiet.c_lflag &= ~(tcflag_t)(ECHO | ISIG);
    quiet.c_cc[VEOL] = saved->c_cc[VINTR];
    tcsetattr(terminal, TCSAFLUSH, &quiet);
    dprintf(terminal, "Password: ");
    bool interrupted = false;
    char *password = read_line(terminal, saved->c_cc[VINTR], &interrupted);
    tcsetattr(terminal, TCSAFLUSH, saved);
    dprintf(terminal, "\n");
    if (interrupted)
        kill(getpid(), SIGINT);
    return password;
}

char *password_ask(void)
{
    struct termios saved;
    char *password;
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (terminal >= 0 && tcgetattr(terminal, &saved) == 0) {
        password = ask_terminal(terminal, &saved);
    } else {
        bool interrupted = false;
        fputs("Password: ", stderr);
        password = read_line(STDIN_FILENO, NO_KEY, &interrupted);
        fputc('\n', stderr);
    }
    if (terminal >= 0)
        close(terminal);
    return password;
}

void password_free(char *password)
{
    if (password != NULL)
        explicit_bzero(password, strlen(password));
    free(password);
}
