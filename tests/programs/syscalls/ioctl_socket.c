#include <sys/socket.h>

#include <asm/sockios.h>
#include <linux/if.h>
#include <linux/if_arp.h>
#include <linux/sockios.h>

#include "cases.h"

#define NO_SOCKET 99

static const unsigned requests[] = {
    FIOSETOWN,          SIOCSPGRP,
    SIOCSIFENCAP,       FIOGETOWN,
    SIOCGPGRP,          SIOCATMARK,
    SIOCGIFENCAP,       SIOCOUTQNSD,
    SIOCGIFFLAGS,       SIOCSIFFLAGS,
    SIOCGIFADDR,        SIOCSIFADDR,
    SIOCGIFDSTADDR,     SIOCSIFDSTADDR,
    SIOCGIFBRDADDR,     SIOCSIFBRDADDR,
    SIOCGIFNETMASK,     SIOCSIFNETMASK,
    SIOCGIFMETRIC,      SIOCSIFMETRIC,
    SIOCGIFMTU,         SIOCSIFMTU,
    SIOCGIFTXQLEN,      SIOCSIFTXQLEN,
    SIOCGIFSLAVE,       SIOCSIFSLAVE,
    SIOCGIFHWADDR,      SIOCSIFHWADDR,
    SIOCADDMULTI,       SIOCDELMULTI,
    SIOCSIFHWBROADCAST, SIOCSIFNAME,
    SIOCGIFINDEX,       SIOCGIFNAME,
    SIOCBRADDIF,        SIOCBRDELIF,
    SIOCBRADDBR,        SIOCBRDELBR,
    SIOCGSTAMP_OLD,     SIOCGSTAMPNS_OLD,
    SIOCADDRT,          SIOCDELRT,
    SIOCRTMSG,          SIOCSIFLINK,
    SIOCGIFMEM,         SIOCSIFMEM,
    SIOCSIFPFLAGS,      SIOCGIFPFLAGS,
    SIOCDIFADDR,        SIOCGIFCOUNT,
    SIOCGIFBR,          SIOCSIFBR,
    SIOCETHTOOL,        SIOCGMIIPHY,
    SIOCGMIIREG,        SIOCSMIIREG,
    SIOCWANDEV,         SIOCGSKNS,
    SIOCDARP,           SIOCGARP,
    SIOCSARP,           SIOCDRARP,
    SIOCGRARP,          SIOCSRARP,
    SIOCADDDLCI,        SIOCDELDLCI,
    SIOCGIFVLAN,        SIOCSIFVLAN,
    SIOCBONDENSLAVE,    SIOCBONDRELEASE,
    SIOCBONDSETHWADDR,  SIOCBONDSLAVEINFOQUERY,
    SIOCBONDINFOQUERY,  SIOCBONDCHANGEACTIVE,
    SIOCSHWTSTAMP,      SIOCGHWTSTAMP,
    SIOCPROTOPRIVATE,   SIOCDEVPRIVATE,
};

static void lists_and_maps(void)
{
    struct ifreq entries[4] = {};
    int fd = (int)CALL(socket, AF_INET, SOCK_DGRAM, 0);

    for (int size = -40; size <= 80; size += 20) {
        CALL(ioctl, fd, SIOCGIFCONF, (&(struct ifconf){size, {(char *)entries}}));
        CALL(ioctl, fd, SIOCGIFCONF, (&(struct ifconf){size}));
    }
    CALL(ioctl, fd, SIOCGIFCONF, (&(struct ifconf){80, {BAD}}));
    FAKE(0, ioctl, fd, SIOCGIFCONF, (&(struct ifconf){sizeof(entries), {(char *)entries}}));
    FAKE(0, ioctl, fd, SIOCGIFMAP, patterned(entries, sizeof(entries), 'a'));
    FAKE(0, ioctl, fd, SIOCSIFMAP, entries);
    FAKE(0, ioctl, fd, SIOCBRADDBR, "fifteen-letters");
    FAKE(0, ioctl, fd, SIOCBRDELBR, "longer-than-any-interface");
    for (int kind = -2; kind < 830; kind++) {
        entries->ifr_hwaddr.sa_family = kind;
        CALL(ioctl, -1, SIOCSIFHWADDR, entries);
    }
    CALL(close, fd);
}

void run_cases(void)
{
    lists_and_maps();
    struct ifreq request = {.ifr_name = "lo"};

    patterned(&request.ifr_ifru, sizeof(request.ifr_ifru), 2);
    request.ifr_addr.sa_family = AF_INET;
    for (size_t i = 0; i < sizeof(requests) / sizeof(requests[0]); i++) {
        FAKE(0, ioctl, NO_SOCKET, requests[i], &request);
        FAKE(-1, ioctl, NO_SOCKET, requests[i], &request);
        FAKE(0, ioctl, NO_SOCKET, requests[i], BAD);
    }
    request.ifr_hwaddr.sa_family = ARPHRD_ETHER;
    FAKE(0, ioctl, NO_SOCKET, SIOCGIFHWADDR, &request);
    FAKE(0, ioctl, NO_SOCKET, SIOCGIFCONF, BAD);
    FAKE(0, ioctl, NO_SOCKET, SIOCGIFMAP, BAD);
    FAKE(0, ioctl, NO_SOCKET, SIOCSIFMAP, BAD);
}
