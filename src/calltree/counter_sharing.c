/* One sweep over the moves of all locations, in the order of time, serves all the sensors that they share.
 *
 * A holder is what gets figures: a function, or a call path on one location. It is open while any location is in it.
 * An epoch is a run of moves between which no sensor has a sample. In an epoch every sensor follows a line, so a holder
 * needs only four numbers about its time there, however often it opens. They become figures when the epoch ends.
 *
 * Many holders stay open for many epochs. They are not visited meanwhile. What happens is added to the latest of a list
 * of rows, and a new row starts whenever a holder needs it to. A holder that closes takes the rows from its first on.
 * As in a union-find structure, each row on that way absorbs the later ones, which shortens the next holder's way.
 *
 * A tournament picks the next move. Locations take turns at random, so a heap's comparisons would be mispredicted,
 * while a tournament replays a fixed path without branches. */
#include "calltree/counter_sharing.h"

#include "calltree/counter_sensors.h"

#include <assert.h>

enum { MOST_ROWS = 256, NO_ROW = MOST_ROWS };

typedef struct {
    tmill__quad_figures *figures; /* a row; owned */
    uint32_t location, node;
    uint32_t entries;                /* It is open while this is not 0. */
    uint32_t first_row;              /* if it has been open since before the epoch; or NO_ROW */
    bool is_listed;                  /* among the epoch's holders */
    tmill__weighted_time time;       /* in the epoch, up to its last closing; `last` is 0 while that is empty */
    tmill__weighted_time at_opening; /* the epoch's time when it last opened */
} sensor_holder;

typedef struct {
    uint64_t time; /* of the member's next move, or UINT64_MAX after its last */
    size_t member;
} move_contender;

typedef struct {
    uint32_t node, cell; /* the innermost call, and its holder if cells are holders */
    tmill__list_reader moves;
} sharing_member;

typedef struct {
    const tmill__shared_sensors *shared;
    tmill__sharing_rule rule;
    tmill__sensors sensors;
    sharing_member *members;
    move_contender *matches;

    TMILL_ARRAY(sensor_holder) holders;
    TMILL_ARRAY(uint32_t) listed; /* the holders that have opened or closed in the epoch */
    tmill__id_map holder_of_node;
    tmill__map holder_by_key;

    tmill__weighted_time epoch; /* from its first move to its latest */
    uint64_t now;
    size_t in_calls; /* locations */
    bool overlap, failed;

    tmill__quad_figures *rows;
    uint32_t latest_row, next_row[MOST_ROWS]; /* A row has the figures up to the start of its next one. */
} sharing;

static inline tmill__quad_figures *row_at(const sharing *self, uint32_t row) {
    return self->rows + row * self->sensors.quads;
}

static inline tmill__quad_figures *figures_of(const sharing *self, size_t holder) {
    return self->holders.at[holder].figures;
}

/* Makes an earlier row reach up to the latest. */
static void absorb_rows(sharing *self, uint32_t row) {
    uint32_t way[MOST_ROWS], count = 0;
    for (; self->next_row[row] != self->latest_row; row = self->next_row[row]) way[count++] = row;
    while (count--) {
        tmill__add_rows(&self->sensors, row_at(self, way[count]), row_at(self, self->next_row[way[count]]), NULL);
        self->next_row[way[count]] = self->latest_row;
    }
}

static void take_rows(sharing *self, size_t holder) {
    const uint32_t first = self->holders.at[holder].first_row;
    if (first != self->latest_row) absorb_rows(self, first);
    tmill__add_rows(&self->sensors, figures_of(self, holder), row_at(self, self->latest_row),
                    first != self->latest_row ? row_at(self, first) : NULL);
}

static void start_row(sharing *self) {
    if (self->latest_row + 1 < MOST_ROWS) {
        self->next_row[self->latest_row] = self->latest_row + 1;
        self->latest_row++;
    } else {
        for (size_t i = 0; i < self->holders.count; i++) {
            if (self->holders.at[i].first_row == NO_ROW) continue;
            take_rows(self, i);
            self->holders.at[i].first_row = 0;
        }
        self->latest_row = 0;
    }
    tmill__clear_row(&self->sensors, row_at(self, self->latest_row));
}

/* Adds the time since it opened. */
static inline void count_time(const sharing *self, sensor_holder *holder) {
    if (self->epoch.last == holder->at_opening.last) return;
    holder->time.ticks += self->epoch.ticks - holder->at_opening.ticks;
    holder->time.moment += self->epoch.moment - holder->at_opening.moment;
    holder->time.first = holder->time.last > 0 ? holder->time.first : holder->at_opening.last;
    holder->time.last = self->epoch.last;
}

static inline void list_holder(sharing *self, uint32_t number) {
    self->listed.at[self->listed.count] = number;
    self->listed.count += !self->holders.at[number].is_listed;
    self->holders.at[number].is_listed = true;
}

static inline void enter_holder(sharing *self, uint32_t number) {
    sensor_holder *holder = &self->holders.at[number];
    if (holder->entries++) return;
    holder->at_opening = self->epoch;
    list_holder(self, number);
}

static inline void leave_holder(sharing *self, uint32_t number) {
    sensor_holder *holder = &self->holders.at[number];
    assert(holder->entries);
    if (--holder->entries) return;
    if (holder->first_row != NO_ROW) {
        take_rows(self, number);
        holder->first_row = NO_ROW;
        holder->at_opening = (tmill__weighted_time){0};
        list_holder(self, number);
    }
    count_time(self, holder);
}

static void end_epoch(sharing *self) {
    size_t open = 0;
    if (self->epoch.last > 0) tmill__add_time_to_row(&self->sensors, row_at(self, self->latest_row), &self->epoch);
    for (size_t i = 0; i < self->listed.count; i++) {
        const uint32_t number = self->listed.at[i];
        sensor_holder *holder = &self->holders.at[number];
        if (holder->entries) {
            count_time(self, holder);
            self->listed.at[open++] = number;
        }
        if (holder->time.last > 0) tmill__add_time_to_row(&self->sensors, figures_of(self, number), &holder->time);
        holder->time = (tmill__weighted_time){0};
        holder->is_listed = false;
    }
    if (open) start_row(self);
    while (open) self->holders.at[self->listed.at[--open]].first_row = self->latest_row;
    self->listed.count = 0;
    self->epoch = (tmill__weighted_time){0};
}

static inline void pass_time(sharing *self, uint64_t until) {
    const double weight = self->rule == TMILL_TO_CELLS && self->in_calls ? 1 / (double)self->in_calls : 1;
    self->overlap |= self->in_calls > 1 && until > self->now;
    if (until < self->sensors.next_sample) {
        const double last = (double)(until - self->sensors.now), ticks = (last - self->epoch.last) * weight;
        self->epoch.ticks += ticks;
        self->epoch.moment += ticks * (self->epoch.last + last) / 2;
        self->epoch.last = last;
    } else {
        end_epoch(self);
        tmill__advance_sensors(&self->sensors, row_at(self, self->latest_row), self->now, until, weight);
    }
    self->now = until;
}

/* TMILL_ABSENT when memory runs out. The list of an epoch has room for all holders, and one more. */
static __attribute__((noinline)) uint32_t find_holder(sharing *self, uint64_t key, uint32_t location, uint32_t node) {
    uint32_t number = tmill__map_get(&self->holder_by_key, key);
    if (number != TMILL_ABSENT) return number;
    number = (uint32_t)self->holders.count;
    self->failed |= !TMILL_RESERVE(self->listed, number + 2 - self->listed.count) ||
                    !tmill__map_put(&self->holder_by_key, key, number) ||
                    !TMILL_PUSH(self->holders, (sensor_holder){NULL, location, node, .first_row = NO_ROW}) ||
                    !(self->holders.at[number].figures = tmill__new_rows(&self->sensors, 1));
    if (self->failed) return TMILL_ABSENT;
    tmill__clear_row(&self->sensors, figures_of(self, number));
    return number;
}

static inline void move_among_functions(sharing *self, uint32_t from, uint32_t to) {
    const tmill__node *nodes = self->shared->tree->nodes.at;
    /* A node's number is higher than its parent's, but differs from run to run. So the depth sets the order. */
    while (from != to) {
        if (nodes[from].depth > nodes[to].depth) {
            leave_holder(self, tmill__id_map_get(&self->holder_of_node, from));
            from = nodes[from].parent;
            continue;
        }
        uint32_t number = tmill__id_map_get(&self->holder_of_node, to);
        if (TMILL_UNLIKELY(number == TMILL_ABSENT)) {
            number = find_holder(self, nodes[to].region, 0, to);
            self->failed = self->failed || !tmill__id_map_put(&self->holder_of_node, to, number);
            if (self->failed) return;
        }
        enter_holder(self, number);
        to = nodes[to].parent;
    }
}

static void move_among_cells(sharing *self, size_t place, uint32_t to) {
    sharing_member *member = &self->members[place];
    if (member->node) leave_holder(self, member->cell);
    if (to) member->cell = find_holder(self, (uint64_t)place << 32 | to, (uint32_t)place, to);
    if (to && !self->failed) enter_holder(self, member->cell);
}

static inline uint64_t next_move_of(const sharing *self, sharing_member *member) {
    const tmill__list_entry *move = tmill__list_peek(self->shared->store, &member->moves);
    return move ? move->time : UINT64_MAX;
}

/* The winner of a match stands at half the place of its two players, so the overall winner is at 1. */
static inline size_t replay(move_contender *matches, size_t place, move_contender winner) {
    matches[place] = winner;
    for (; place > 1; place /= 2) {
        const move_contender rival = matches[place ^ 1];
        winner.member ^= (winner.member ^ rival.member) & -(size_t)(rival.time < winner.time);
        winner.time = TMILL_MIN(winner.time, rival.time);
        matches[place / 2] = winner;
    }
    return winner.member;
}

static inline uint64_t earliest_rival(const move_contender *matches, size_t place) {
    uint64_t time = UINT64_MAX;
    for (; place > 1; place /= 2) time = TMILL_MIN(time, matches[place ^ 1].time);
    return time;
}

static inline void take_move(sharing *self, size_t place) {
    sharing_member *member = &self->members[place];
    assert(member->moves.next);
    const tmill__list_entry move = *member->moves.next++;
    const uint32_t node = (uint32_t)move.node;
    pass_time(self, move.time);
    if (self->rule == TMILL_TO_FUNCTIONS)
        move_among_functions(self, member->node, node);
    else
        move_among_cells(self, place, node);
    self->in_calls = self->in_calls + (node != 0) - (member->node != 0);
    member->node = node;
}

/* Moves come in bursts, so a winner goes on until it reaches its earliest rival. */
static void sweep_moves(sharing *self) {
    const size_t count = self->shared->timeline_count;
    size_t winner = 0;
    tmill__clear_row(&self->sensors, row_at(self, 0));
    for (size_t i = 0; i < count; i++) {
        self->members[i].moves.list = &self->shared->timelines[i]->moves;
        winner = replay(self->matches, count + i, (move_contender){next_move_of(self, &self->members[i]), i});
    }
    while (self->matches[1].time != UINT64_MAX && !self->failed) {
        const uint64_t rival = earliest_rival(self->matches, count + winner);
        uint64_t next = 0;
        do {
            take_move(self, winner);
            next = next_move_of(self, &self->members[winner]);
        } while (next < rival && !self->failed);
        winner = replay(self->matches, count + winner, (move_contender){next, winner});
    }
    end_epoch(self);
}

bool tmill__share_sensors(const tmill__shared_sensors *shared, tmill__sharing_rule rule,
                          tmill__figures_by_path *const *results) {
    sharing self = {.shared = shared,
                    .rule = rule,
                    .members = calloc(shared->timeline_count, sizeof *self.members),
                    .matches = calloc(2 * shared->timeline_count, sizeof *self.matches)};
    self.failed = !tmill__sensors_start(&self.sensors, shared->store, shared->sensors, shared->sensor_count);
    self.rows = tmill__new_rows(&self.sensors, MOST_ROWS);
    self.failed |= !self.members || !self.matches || !self.rows;
    if (!self.failed) sweep_moves(&self);
    for (size_t sensor = 0; sensor < shared->sensor_count && !self.failed; sensor++) {
        self.failed = !TMILL_RESERVE(*results[sensor], self.holders.count + 1);
        for (size_t i = 0; i < self.holders.count && !self.failed; i++)
            results[sensor]->at[results[sensor]->count++] =
                (tmill__path_figures){self.holders.at[i].location, self.holders.at[i].node,
                                      tmill__figures_in_row(figures_of(&self, i), sensor)};
    }
    tmill__list_store_check(shared->store, !self.failed);
    for (size_t i = 0; i < self.holders.count; i++) free(self.holders.at[i].figures);
    void *const arrays[] = {self.members, self.matches, self.rows, self.holders.at, self.listed.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
    tmill__id_map_free(&self.holder_of_node);
    tmill__map_free(&self.holder_by_key);
    tmill__sensors_free(&self.sensors);
    return self.overlap;
}
