/* The builder of definitions: what it interns, and which ids it gives. */
#include "support/check.h"

#include "formats/common/builder.h"
#include "model/names.h"

static void equal_definitions_share_an_id(tmill__builder *builder) {
    uint32_t solve = tmill__define_region(builder, "solve", NULL, TMILL_ROLE_FUNCTION, TMILL_PARADIGM_USER);
    uint32_t kernel = tmill__define_region(builder, "solve", NULL, TMILL_ROLE_KERNEL, TMILL_PARADIGM_CUDA);
    CHECK(solve == 0 && kernel == 1);
    CHECK(tmill__define_region(builder, "solve", NULL, TMILL_ROLE_FUNCTION, TMILL_PARADIGM_USER) == solve);
    CHECK(tmill__define_sized_string(builder, "solver", 5) == tmill__define_string(builder, "solve"));
    CHECK(builder->defs->list.count == 3);
    CHECK(!strcmp(tmill__stored_name(builder->defs, TMILL_IS_REGION, kernel), "solve"));
}

static void the_first_definition_of_a_location_stands(tmill__builder *builder) {
    const uint64_t id = 7ULL << 32;
    tmill__define_process(builder, 40, "rank 0", tmill__define_machine(builder));
    tmill__define_thread(builder, id, "main", 40, 0);
    tmill__define_thread(builder, id, "renamed", 40, 0);
    CHECK(builder->defs->locations == 1);
    CHECK(!strcmp(tmill__stored_name(builder->defs, TMILL_IS_LOCATION, id), "main"));
}

static uint64_t define_stored_string(tmill__builder *builder, uint64_t id, const char *text) {
    return tmill__define_keeping_id(builder, TMILL_DEF_STRING, &(tmill__def_string){.self = id}, &text);
}

static void a_stored_id_is_kept_unless_it_is_taken(tmill__builder *builder) {
    CHECK(define_stored_string(builder, 0, "first") == 0);
    CHECK(define_stored_string(builder, 1, "first") == 1);
    CHECK(define_stored_string(builder, 0, "first") == 0);
    CHECK(define_stored_string(builder, 0, "second") == 2);
    CHECK(define_stored_string(builder, 0, "second") == 2);
    CHECK(tmill__define_string(builder, "third") == 3);
}

static uint32_t define_pair(tmill__builder *builder, uint64_t first, uint64_t second) {
    tmill__add_member(builder, first);
    tmill__add_member(builder, second);
    return tmill__define_communicator(builder, "pair");
}

static void communicators_differ_by_their_members(tmill__builder *builder) {
    CHECK(define_pair(builder, 3, 5) == 0);
    CHECK(define_pair(builder, 5, 3) == 1);
    CHECK(define_pair(builder, 3, 5) == 0);
    const tmill__def_comm *comm = tmill__defs_find(builder->defs, TMILL_DEF_COMM, 1);
    CHECK(comm);
    const tmill__def_group *group = tmill__defs_find(builder->defs, TMILL_DEF_GROUP, comm->group);
    CHECK(group && group->count == 2 && group->items[0] == 5 && group->items[1] == 3);
}

int main(void) {
    void (*const tests[])(tmill__builder *) = {equal_definitions_share_an_id, the_first_definition_of_a_location_stands,
                                               a_stored_id_is_kept_unless_it_is_taken,
                                               communicators_differ_by_their_members};
    for (size_t i = 0; i < TMILL_COUNT(tests); i++) {
        tmill__defs defs = {0};
        tmill__builder builder = {.defs = &defs};
        tests[i](&builder);
        CHECK(!defs.failed);
        tmill__builder_free(&builder);
        tmill__defs_free(&defs);
    }
    return 0;
}
