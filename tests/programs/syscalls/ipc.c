#include <fcntl.h>
#include <mqueue.h>
#include <signal.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "cases.h"

#define IPC_64 0x100

static void creation(long key, long flags)
{
    FAKE(1, msgget, key, flags);
    FAKE(1, semget, key, -1, flags);
    FAKE(1, shmget, key, -1L, flags);
    FAKE(0x7000, shmat, key, BAD, flags);
}

static void control(void)
{
    unsigned char buffer[128];

    patterned(buffer, sizeof(buffer), 0x70);
    for (int command = -1; command < 22; command++) {
        FAKE(0, msgctl, 1, command, buffer);
        FAKE(0, shmctl, 1, command, buffer);
        FAKE(0, semctl, 1, 2, command, buffer);
    }
    FAKE(0, msgctl, 1, IPC_64 | IPC_STAT, buffer);
    FAKE(0, shmctl, 1, IPC_64 | IPC_SET, buffer);
    FAKE(0, semctl, 1, 2, IPC_64 | IPC_STAT, buffer);
    FAKE(0, semctl, 1, 2, IPC_64 | 99, NULL);
    CALL(msgctl, -1, IPC_STAT, buffer);
    CALL(shmctl, -1, IPC_SET, BAD);
    CALL(semctl, -1, -1, IPC_SET, NULL);
    CALL(semctl, -1, -1, SETVAL, 0);
    CALL(shmat, -1, NULL, 0);
    CALL(shmdt, BAD);
}

static void messages(void)
{
    struct {
        long type;
        char text[40];
    } message = {7, "a message that is longer than the limit"};
    long queue = CALL(msgget, IPC_PRIVATE, 0600);

    CALL(msgsnd, queue, &message, 40, IPC_NOWAIT);
    CALL(msgsnd, queue, &message, 0, 0);
    CALL(msgsnd, -1, BAD, 5, -1);
    CALL(msgsnd, -1, at_edge(&message, 10), 5, 0);
    CALL(msgsnd, -1, at_edge(&message, 13), 5, 1);
    CALL(msgrcv, queue, &message, 5, -9L, MSG_NOERROR);
    CALL(msgrcv, queue, &message, 0, 0, 0);
    CALL(msgrcv, queue, &message, 40, 0, IPC_NOWAIT);
    FAKE(2, msgrcv, queue, &message, 20, 0, -1);
}

static void semaphores(void)
{
    struct sembuf operations[] = {
        {0, 1, SEM_UNDO}, {65535, -1, IPC_NOWAIT}, {1, 0, -1}, {2, 2, 0}, {3, 3, 1}};

    CALL(semop, -1, operations, HIGH_BITS | 5);
    CALL(semop, -1, operations, 0);
    CALL(semop, -1, AT_EDGE(operations[0]), 2);
    CALL(semtimedop, -1, operations, 1, &((struct timespec){1, 2}));
    CALL(semtimedop, -1, BAD, 1, NULL);
}

static void posix_queues(void)
{
    struct mq_attr attributes = {O_NONBLOCK, 2, 40, -1}, old;
    struct timespec deadline = {1700000000, 1};
    unsigned priority = 9;
    char text[40] = "a message that is longer than the limit";

    FAKE(3, mq_open, "queue", O_RDWR | O_CREAT, 0600, &attributes);
    FAKE(3, mq_open, "queue", O_RDONLY, 0600, &attributes);
    FAKE(3, mq_open, BAD, O_CREAT, -1, NULL);
    FAKE(0, mq_unlink, "a name that is longer than the limit on strings");
    FAKE(0, mq_timedsend, 3, text, 40, -1, &deadline);
    CALL(mq_timedsend, -1, BAD, 1, 0, NULL);
    FAKE(5, mq_timedreceive, 3, text, 40, &priority, &deadline);
    FAKE(0, mq_timedreceive, 3, text, 40, NULL, NULL);
    CALL(mq_timedreceive, -1, text, 40, &priority, &deadline);
    FAKE(0, mq_notify, 3, &((struct sigevent){.sigev_signo = SIGUSR1}));
    CALL(mq_notify, -1, NULL);
    FAKE(0, mq_getsetattr, 3, &attributes, patterned(&old, sizeof(old), 0x80));
    CALL(mq_getsetattr, -1, &(struct mq_attr){}, &old);
    CALL(mq_getsetattr, -1, &(struct mq_attr){1}, NULL);
}

void run_cases(void)
{
    creation(IPC_PRIVATE, 0);
    creation(0x1234, IPC_CREAT | IPC_EXCL | 0644);
    creation(-1, -1);
    FAKE(1, shmget, 1, 1, 21 << 26);
    creation(1, 21 << 26 | SHM_HUGETLB | 0600);
    control();
    messages();
    semaphores();
    posix_queues();
}
