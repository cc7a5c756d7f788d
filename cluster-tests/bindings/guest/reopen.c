/* Outputs that follow each other at once, so that the ranks still have their connections. */
#include "host.h"

#include <sys/stat.h>

enum { ROUNDS = 30 };

/* Makes so many processes of this one, and returns the number of each. The first is their parent. */
static int spawn(int processes) {
    for (int other = 1; other < processes; other++)
        if (!fork()) return other;
    return 0;
}

static void await_children(void) {
    for (int status; wait(&status) > 0;) CHECK(status == 0);
}

static const char *const numbers[] = {"0", "1", "2", "3"};

#define OPEN_AS(path, rank, size) OPEN(path, "rank", numbers[rank], "size", numbers[size], "job", "one")

static int put_cell(sheaf_handle w, int rank, int size, double value) {
    OK(sheaf_begin_step(w));
    OK(sheaf_put(w, "a", SHEAF_FLOAT64, &value, 1, LIST(size), LIST(rank), LIST(1), SHEAF_NOW));
    return sheaf_end_step(w);
}

/* Writes an output whose every cell has one value, and checks that all ranks wrote that one. */
static void checkpoint(const char *path, int rank, int size, double value) {
    double cells[4];
    sheaf_handle r, w = OPEN_AS(path, rank, size);
    OK(put_cell(w, rank, size, value));
    OK(sheaf_close(w));
    OK(sheaf_open_reader(path, &r));
    OK(sheaf_read(r, "a", 0, SHEAF_DEFAULT, 1, NULL, NULL, NULL, SHEAF_FLOAT64, cells, size));
    for (int i = 0; i < size; i++) CHECK(cells[i] == value);
    OK(sheaf_close(r));
}

/* Returns the sum of the inodes of the process's sockets, which changes when they do. */
static unsigned long sockets(void) {
    unsigned long sum = 0;
    struct stat s;
    for (int fd = 3; fd < 256; fd++)
        if (!fstat(fd, &s) && S_ISSOCK(s.st_mode)) sum += s.st_ino;
    return sum;
}

static void connections_serve_the_next_output_and_then_go(void) {
    int rank = spawn(3), reused = 0;
    unsigned long inherited = sockets();
    for (int round = 0; round < ROUNDS; round++) {
        unsigned long before = sockets();
        checkpoint(round % 3 ? "a.bp" : "b.bp", rank, 3, round);
        reused += before != inherited && sockets() == before;
    }
    CHECK(reused);
    while (sockets() != inherited) usleep(10000);
    checkpoint("c.bp", rank, 3, -1);
    CHECK(access("a.bp.journal", F_OK) && access("b.bp.journal", F_OK) && access("c.bp.journal", F_OK));
    await_children();
}

/* Four processes pair up anew for each output, so a rank's last rank 0 is often another's now. */
static void ranks_change_their_partners(void) {
    int process = spawn(4);
    char path[32];
    for (int round = 0; round < ROUNDS; round++) {
        int partner = process ^ (round % 5 % 3 + 1), pair = process < partner ? process : partner;
        sprintf(path, "%d-%d.bp", round, pair);
        checkpoint(path, (process != pair) ^ (round / 10 % 2), 2, 4 * round + pair);
    }
    await_children();
}

/* Ranks 1 and 2 trade places, so each has a connection that is two outputs old. */
static void ranks_change_their_numbers(void) {
    int process = spawn(3);
    for (int round = 0; round < ROUNDS; round++) OK(sheaf_close(OPEN_AS("a.bp", process && round % 2 ? 3 - process : process, 3)));
    await_children();
}

static void two_outputs_are_open_at_once(void) {
    int rank = spawn(2);
    for (int round = 0; round < ROUNDS / 3; round++) {
        sheaf_handle w = OPEN_AS("log.bp", rank, 2);
        checkpoint("a.bp", rank, 2, round);
        OK(put_cell(w, rank, 2, round));
        checkpoint("b.bp", rank, 2, round);
        OK(sheaf_close(w));
    }
    await_children();
}

/* Each output has a new rank 0. The earlier one has exited, or is stopped with its sockets open. */
static void rank_0_is_replaced(void) {
    pid_t hosts[4];
    for (int round = 0; round < 4; round++) {
        if ((hosts[round] = fork())) continue;
        checkpoint(numbers[round], 0, 2, round);
        if (round % 2) raise(SIGSTOP);
        exit(0);
    }
    for (int round = 0; round < 4; round++) checkpoint(numbers[round], 1, 2, round);
    for (int round = 1; round < 4; round += 2) CHECK(waitpid(hosts[round], NULL, WUNTRACED) > 0 && !kill(hosts[round], SIGCONT));
    await_children();
}

/* A rank dies in its second output. With forks, it leaves a child that it had between the two. */
static void lose(int victim, int forks) {
    int alive[2], acknowledged[2];
    CHECK(!pipe(alive) && !pipe(acknowledged));
    int rank = fork() ? !victim : victim;
    checkpoint("a.bp", rank, 2, 0);
    if (rank == victim && forks && !fork()) {
        close(alive[1]);
        _exit(read(alive[0], &rank, 1)); /* when both ranks have gone */
    }
    sheaf_handle w = OPEN_AS("b.bp", rank, 2);
    OK(put_cell(w, rank, 2, 1));
    if (rank == victim) {
        CHECK(read(acknowledged[0], &rank, 1) == 1);
        raise(SIGKILL);
    }
    CHECK(write(acknowledged[1], "", 1) == 1);
    FAILS(put_cell(w, rank, 2, 2), SHEAF_ABORTED, victim ? "rank 1" : "rank 0");
    sheaf_close(w);
}

static void rank_0_dies(void) { lose(0, 0); }
static void rank_1_dies(void) { lose(1, 0); }
static void rank_0_forks_and_dies(void) { lose(0, 1); }

/* Two launches that have both written before. The second wants the output that the first has open. */
static void a_second_launch_is_refused(void) {
    int opened[2], refused[2];
    CHECK(!pipe(opened) && !pipe(refused));
    int process = spawn(4), rank = process % 2, second = process / 2;
    char byte;
    sheaf_handle w, options;
    if (second) CHECK(read(opened[0], &byte, 1) == 1);
    checkpoint(second ? "second.bp" : "first.bp", rank, 2, second);
    if (second) {
        OK(sheaf_options(&options));
        OK(sheaf_set_option(options, "rank", numbers[rank]));
        OK(sheaf_set_option(options, "size", "2"));
        OK(sheaf_set_option(options, "job", "another"));
        FAILS(sheaf_open_writer("a.bp", SHEAF_REPLACE, options, &w), SHEAF_BUSY, "another job");
        checkpoint("second.bp", rank, 2, 2);
        CHECK(write(refused[1], "", 1) == 1);
    } else {
        w = OPEN_AS("a.bp", rank, 2);
        CHECK(write(opened[1], "", 1) == 1 && read(refused[0], &byte, 1) == 1);
        OK(put_cell(w, rank, 2, 0));
        OK(sheaf_close(w));
    }
    await_children();
}

int main(int argc, char **argv) {
    CASE(connections_serve_the_next_output_and_then_go);
    CASE(ranks_change_their_partners);
    CASE(ranks_change_their_numbers);
    CASE(two_outputs_are_open_at_once);
    CASE(rank_0_is_replaced);
    CASE(rank_0_dies);
    CASE(rank_1_dies);
    CASE(rank_0_forks_and_dies);
    CASE(a_second_launch_is_refused);
    return 2;
}
