/* When another process counts as dead. */
#include "core/machine/process.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/suite.h"

static int line[2];

static void *outlive_main(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    usleep(10000); /* it is a zombie only a moment later */
    if (write(line[1], "", 1) == 1)
        pause();
    _exit(0);
}

START_TEST(it_lives_until_its_last_thread_ends)
{
    char sign;
    ck_assert_int_eq(pipe(line), 0);
    const pid_t child = fork();
    if (child == 0) {
        static pthread_t main_thread, other;
        main_thread = pthread_self();
        pthread_create(&other, NULL, outlive_main, &main_thread);
        pthread_exit(NULL);
    }
    close(line[1]);
    const bool was_alive = read(line[0], &sign, 1) == 1 && !pgs_process_has_died(child);
    kill(child, SIGKILL);
    ck_assert(was_alive);
    ck_assert_int_eq(waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
    ck_assert(pgs_process_has_died(child));
    waitpid(child, NULL, 0);
    ck_assert(pgs_process_has_died(child));
}
END_TEST

static void *look_while_cancelled(void *has_looked)
{
    pthread_cancel(pthread_self());
    *(bool *)has_looked = !pgs_process_has_died(getpid());
    return NULL;
}

START_TEST(a_thread_is_not_cancelled_while_it_looks)
{
    pthread_t thread;
    bool has_looked = false;
    ck_assert_int_eq(pthread_create(&thread, NULL, look_while_cancelled, &has_looked), 0);
    pthread_join(thread, NULL);
    ck_assert(has_looked);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("process");
    tcase_add_test(test_case(suite, "death"), it_lives_until_its_last_thread_ends);
    tcase_add_test(test_case(suite, "cancel"), a_thread_is_not_cancelled_while_it_looks);
    return test_run(suite);
}
