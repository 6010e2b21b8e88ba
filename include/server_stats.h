/* The file that --server-stats appends to in a run directory. docs/server-stats.md describes it. */
#ifndef PGTALLY_SERVER_STATS_H
#define PGTALLY_SERVER_STATS_H

#define SERVER_STATS_FILE "server-stats.txt"

#endif
