//go:build cgo

/* The public functions. Each one that needs Go calls its namesake there through ENTER. */
#include "_cgo_export.h"
#include "guest.h"

/* A rank that cannot even enter must still meet the others, or they would wait for it. A signal
 * handler that has interrupted a call may not. */
static int excuse(const sheaf_communicator *communicator, int status) {
    unsigned char round[ROUND_BYTES] = {FLAG_UNABLE};
    if (communicator && communicator->allreduce_or && communicator->size > 1 && !in_call())
        communicator->allreduce_or(communicator->context, round, sizeof round);
    return status;
}

#define ENTER_WITH_OTHERS(communicator, function) { \
    struct call call; \
    int status = enter(&call); \
    if (status != SHEAF_OK) return excuse(communicator, status); \
    status = function; \
    leave(&call); \
    return status; \
}

#define ENTER(function) ENTER_WITH_OTHERS(NULL, function)

/* The build defines this. */
extern const char library_version[] __attribute__((weak));

const char *sheaf_version(void) { return library_version; }

const char *sheaf_status_name(int status) {
#define NAME(status) [status] = #status
    static const char *const names[] = {
        NAME(SHEAF_OK), NAME(SHEAF_FAILED), NAME(SHEAF_BAD_ARGUMENT), NAME(SHEAF_BAD_HANDLE),
        NAME(SHEAF_NOT_FOUND), NAME(SHEAF_EXISTS), NAME(SHEAF_BUSY), NAME(SHEAF_REFUSED),
        NAME(SHEAF_ABORTED), NAME(SHEAF_NO_SPACE), NAME(SHEAF_NOT_BP), NAME(SHEAF_DAMAGED),
        NAME(SHEAF_CANCELLED), NAME(SHEAF_FORKED), NAME(SHEAF_NO_STEP), NAME(SHEAF_FINISHED),
        NAME(SHEAF_WRITERS_GONE), NAME(SHEAF_PENDING),
    };
    return status >= 0 && status < (int)(sizeof names / sizeof *names) ? names[status] : "unknown status";
}

int sheaf_close(sheaf_handle handle)
    ENTER(goClose(handle))

int sheaf_cancel(sheaf_handle handle)
    ENTER(goCancel(handle))

int sheaf_options(sheaf_handle *options)
    ENTER(goOptions(options))

int sheaf_set_option(sheaf_handle options, const char *name, const char *value)
    ENTER(goSetOption(options, name, value))

int sheaf_open_writer(const char *path, int mode, sheaf_handle options, sheaf_handle *writer)
    ENTER(goOpenWriter(path, mode, options, writer))

int sheaf_open_writer_on(const sheaf_communicator *communicator, const char *path, int mode, sheaf_handle options,
        sheaf_handle *writer)
    ENTER_WITH_OTHERS(communicator, goOpenWriterOn(communicator, path, mode, options, writer))

int sheaf_open_reader_on(const sheaf_communicator *communicator, const char *path, sheaf_handle options,
        sheaf_handle *reader)
    ENTER_WITH_OTHERS(communicator, goOpenReaderOn(communicator, path, options, reader))

int sheaf_decline_open(const sheaf_communicator *communicator, const char *why)
    ENTER_WITH_OTHERS(communicator, goDeclineOpen(communicator, why))

int sheaf_place(sheaf_handle handle, int *rank, int *size)
    ENTER(goPlace(handle, rank, size))

int sheaf_steps(sheaf_handle handle, int64_t *steps)
    ENTER(goSteps(handle, steps))

int sheaf_begin_step(sheaf_handle writer)
    ENTER(goBeginStep(writer, 0))

int sheaf_put(sheaf_handle writer, const char *name, int type, const void *data, int axes, const int64_t *shape,
        const int64_t *start, const int64_t *count, int flags)
    ENTER(goPutInside(writer, name, type, data, axes, shape, start, count, NULL, NULL, flags))

int sheaf_put_inside(sheaf_handle writer, const char *name, int type, const void *data, int axes,
        const int64_t *shape, const int64_t *start, const int64_t *count, const int64_t *memory,
        const int64_t *offset, int flags)
    ENTER(goPutInside(writer, name, type, data, axes, shape, start, count, memory, offset, flags))

int sheaf_put_strided(sheaf_handle writer, const char *name, int type, const void *data, int axes,
        const int64_t *shape, const int64_t *start, const int64_t *count, const int64_t *strides, int flags)
    ENTER(goPutStrided(writer, name, type, data, axes, shape, start, count, strides, flags))

int sheaf_put_string(sheaf_handle writer, const char *name, const char *value)
    ENTER(goPutString(writer, name, value))

int sheaf_flush(sheaf_handle writer)
    ENTER(goFlush(writer))

int sheaf_end_step(sheaf_handle writer)
    ENTER(goEndStep(writer))

int sheaf_begin_step_async(sheaf_handle writer)
    ENTER(goBeginStep(writer, 1))

int sheaf_end_step_async(sheaf_handle writer, sheaf_handle *pending)
    ENTER(goEndStepAsync(writer, pending))

int sheaf_put_within(sheaf_handle writer, const char *name, int type, const void *data, int axes,
        const int64_t *shape, const int64_t *start, const int64_t *count, const int64_t *memory,
        const int64_t *offset, const int64_t *strides, int flags, double seconds, sheaf_handle *pending)
    ENTER(goPutWithin(writer, name, type, data, axes, shape, start, count, memory, offset, strides, flags, seconds, pending))

int sheaf_end_step_within(sheaf_handle writer, double seconds, sheaf_handle *pending)
    ENTER(goEndStepWithin(writer, seconds, pending))

int sheaf_end_step_async_within(sheaf_handle writer, double seconds, sheaf_handle *pending)
    ENTER(goEndStepAsyncWithin(writer, seconds, pending))

int sheaf_wait(sheaf_handle writer, double seconds)
    ENTER(goWait(writer, seconds))

int sheaf_wait_step(sheaf_handle pending, double seconds)
    ENTER(goWaitStep(pending, seconds))

int sheaf_step_done(sheaf_handle pending, int *done)
    ENTER(goStepDone(pending, done))

int sheaf_set_attribute(sheaf_handle writer, const char *name, int type, const void *data, int64_t count)
    ENTER(goSetAttribute(writer, name, type, data, count))

int sheaf_set_attribute_list(sheaf_handle writer, const char *name, int type, const void *data, int64_t count)
    ENTER(goSetAttributeList(writer, name, type, data, count))

int sheaf_set_fill(sheaf_handle writer, const char *name, int type, const void *value)
    ENTER(goSetFill(writer, name, type, value))

int sheaf_set_compression(sheaf_handle writer, const char *name, int level)
    ENTER(goSetCompression(writer, name, level))

int sheaf_set_lossy_compression(sheaf_handle writer, const char *name, int level, double tolerance, int digits)
    ENTER(goSetLossyCompression(writer, name, level, tolerance, digits))

int sheaf_abort(sheaf_handle writer, const char *why)
    ENTER(goAbort(writer, why))

int sheaf_open_reader(const char *path, sheaf_handle *reader)
    ENTER(goOpenReader(path, reader))

int sheaf_bookmark(sheaf_handle reader, char *buffer, int64_t capacity, int64_t *length)
    ENTER(goBookmark(reader, buffer, capacity, length))

int sheaf_reopen(const char *bookmark, sheaf_handle *reader)
    ENTER(goReopen(bookmark, reader))

int sheaf_open_together(const char *path, sheaf_handle options, sheaf_handle *reader)
    ENTER(goOpenTogether(path, options, reader))

int sheaf_share(sheaf_handle reader, int axes, const int64_t *shape, int64_t *start, int64_t *count)
    ENTER(goShare(reader, axes, shape, start, count))

int sheaf_follow(const char *path, sheaf_handle *follower)
    ENTER(goFollow(path, follower))

int sheaf_next_step(sheaf_handle follower, double seconds, int64_t *step)
    ENTER(goNextStep(follower, seconds, step))

int sheaf_memory_limit(int64_t *bytes)
    ENTER(goMemoryLimit(bytes))

int sheaf_read(sheaf_handle reader, const char *name, int64_t step, int64_t block, int axes, const int64_t *start,
        const int64_t *count, const int64_t *stride, int type, void *data, int64_t elements)
    ENTER(goRead(reader, name, step, block, axes, start, count, stride, type, data, elements))

int sheaf_read_inside(sheaf_handle reader, const char *name, int64_t step, int64_t block, int axes,
        const int64_t *start, const int64_t *count, const int64_t *stride, int type, void *data, const int64_t *memory,
        const int64_t *offset)
    ENTER(goReadInside(reader, name, step, block, axes, start, count, stride, type, data, memory, offset))

int sheaf_read_string(sheaf_handle reader, const char *name, int64_t step, int64_t block, char *buffer,
        int64_t capacity, int64_t *length)
    ENTER(goReadString(reader, name, step, block, buffer, capacity, length))

int sheaf_query(sheaf_handle reader, const char *condition, const sheaf_query_scope *scope, sheaf_handle *matches)
    ENTER(goQuery(reader, condition, scope, matches))

int sheaf_inquire_matches(sheaf_handle matches, sheaf_matches_info *info)
    ENTER(goInquireMatches(matches, info))

int sheaf_match_places(sheaf_handle matches, int64_t *steps, int64_t *blocks, int64_t *indices, int64_t count)
    ENTER(goMatchPlaces(matches, steps, blocks, indices, count))

int sheaf_match_column(sheaf_handle matches, int64_t column, int *type, char *buffer, int64_t capacity, int64_t *length)
    ENTER(goMatchColumn(matches, column, type, buffer, capacity, length))

int sheaf_match_values(sheaf_handle matches, int64_t column, int type, void *data, int64_t count)
    ENTER(goMatchValues(matches, column, type, data, count))

int sheaf_inquire_output(sheaf_handle reader, sheaf_output_info *info)
    ENTER(goInquireOutput(reader, info))

int sheaf_failure(sheaf_handle reader, char *buffer, int64_t capacity, int64_t *length)
    ENTER(goFailure(reader, buffer, capacity, length))

int sheaf_missing_ranks(sheaf_handle reader, int64_t step, int64_t *ranks, int64_t capacity, int64_t *count)
    ENTER(goMissingRanks(reader, step, ranks, capacity, count))

int sheaf_variable_name(sheaf_handle reader, int64_t index, char *buffer, int64_t capacity, int64_t *length)
    ENTER(goVariableName(reader, index, buffer, capacity, length))

int sheaf_inquire_variable(sheaf_handle reader, const char *name, sheaf_variable_info *info)
    ENTER(goInquireVariable(reader, name, info))

int sheaf_variable_steps(sheaf_handle reader, const char *name, int64_t *steps, int64_t capacity, int64_t *count)
    ENTER(goVariableSteps(reader, name, steps, capacity, count))

int sheaf_is_constant(sheaf_handle reader, const char *name, int *constant)
    ENTER(goIsConstant(reader, name, constant))

int sheaf_shape_changes(sheaf_handle reader, const char *name, int *changes)
    ENTER(goShapeChanges(reader, name, changes))

int sheaf_shape(sheaf_handle reader, const char *name, int64_t step, int axes, int64_t *shape)
    ENTER(goShape(reader, name, step, axes, shape))

int sheaf_count_blocks(sheaf_handle reader, const char *name, int64_t step, int64_t *blocks)
    ENTER(goCountBlocks(reader, name, step, blocks))

int sheaf_inquire_block(sheaf_handle reader, const char *name, int64_t step, int64_t block, sheaf_block_info *info)
    ENTER(goInquireBlock(reader, name, step, block, info))

int sheaf_count_dimensions(sheaf_handle reader, const char *name, int64_t *count)
    ENTER(goCountDimensions(reader, name, count))

int sheaf_dimension_name(sheaf_handle reader, const char *name, int64_t index, char *buffer, int64_t capacity,
        int64_t *length)
    ENTER(goDimensionName(reader, name, index, buffer, capacity, length))

int sheaf_dimension_coordinate(sheaf_handle reader, const char *name, int64_t index, char *buffer, int64_t capacity,
        int64_t *length)
    ENTER(goDimensionCoordinate(reader, name, index, buffer, capacity, length))

int sheaf_describe(sheaf_handle reader, const char *group, int tree, char *buffer, int64_t capacity, int64_t *length)
    ENTER(goDescribe(reader, group, tree, buffer, capacity, length))

int sheaf_attribute_name(sheaf_handle reader, int64_t index, char *buffer, int64_t capacity, int64_t *length)
    ENTER(goAttributeNameAt(reader, SHEAF_DEFAULT, index, buffer, capacity, length))

int sheaf_inquire_attribute(sheaf_handle reader, const char *name, int *type, int64_t *count)
    ENTER(goInquireAttributeAt(reader, name, SHEAF_DEFAULT, type, count, NULL))

int sheaf_read_attribute(sheaf_handle reader, const char *name, int type, void *data, int64_t elements)
    ENTER(goReadAttributeAt(reader, name, SHEAF_DEFAULT, type, data, elements))

int sheaf_read_attribute_string(sheaf_handle reader, const char *name, int64_t index, char *buffer, int64_t capacity,
        int64_t *length)
    ENTER(goReadAttributeStringAt(reader, name, SHEAF_DEFAULT, index, buffer, capacity, length))

int sheaf_count_variable_attributes(sheaf_handle reader, const char *name, int64_t *count)
    ENTER(goCountVariableAttributes(reader, name, count))

int sheaf_variable_attribute_name(sheaf_handle reader, const char *name, int64_t index, int whole, char *buffer,
        int64_t capacity, int64_t *length)
    ENTER(goVariableAttributeName(reader, name, index, whole, buffer, capacity, length))

int sheaf_count_attributes_at(sheaf_handle reader, int64_t step, int64_t *count)
    ENTER(goCountAttributesAt(reader, step, count))

int sheaf_attribute_name_at(sheaf_handle reader, int64_t step, int64_t index, char *buffer, int64_t capacity,
        int64_t *length)
    ENTER(goAttributeNameAt(reader, step, index, buffer, capacity, length))

int sheaf_inquire_attribute_at(sheaf_handle reader, const char *name, int64_t step, int *type, int64_t *count,
        int *is_list)
    ENTER(goInquireAttributeAt(reader, name, step, type, count, is_list))

int sheaf_read_attribute_at(sheaf_handle reader, const char *name, int64_t step, int type, void *data, int64_t elements)
    ENTER(goReadAttributeAt(reader, name, step, type, data, elements))

int sheaf_read_attribute_string_at(sheaf_handle reader, const char *name, int64_t step, int64_t index, char *buffer,
        int64_t capacity, int64_t *length)
    ENTER(goReadAttributeStringAt(reader, name, step, index, buffer, capacity, length))

int sheaf_move(const char *from, const char *to, int mode, sheaf_handle options)
    ENTER(goMove(from, to, mode, options))

int sheaf_remove(const char *path, sheaf_handle options)
    ENTER(goRemove(path, options))

int sheaf_recover(const char *path, sheaf_handle options)
    ENTER(goRecover(path, options))
