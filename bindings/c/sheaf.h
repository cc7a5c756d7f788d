/* Sheaf's C interface: write, append to, read, list and follow ADIOS BP outputs.
 *
 * Every function but the three that return text returns SHEAF_OK or a status that
 * says what kind of thing went wrong; sheaf_error_message() then says exactly what.
 * None prints an error, exits or crashes on a null pointer or a stale handle.
 *
 * Names and strings are UTF-8. Steps, blocks and indices count from 0. Arrays are
 * row-major unless a flag says otherwise.
 *
 * Names are stored and listed as given. If a name does not exist, a look-up ignores the
 * slashes at its ends, so "T" finds "/T". It fails if that leaves several names.
 *
 * Any thread may use any handle. Calls on a writer or a follower take turns, and
 * those on a reader run at once. A child that is forked after the first call must
 * exec: in it, every call fails with SHEAF_FORKED. A signal handler that interrupts a
 * call cannot make another. The library needs no MPI and holds no HDF5.
 */
#ifndef SHEAF_H
#define SHEAF_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Statuses. More may be added, so treat an unknown one as SHEAF_FAILED. */
enum {
    SHEAF_OK = 0,
    SHEAF_FAILED = 1,        /* none of the below */
    SHEAF_BAD_ARGUMENT = 2,  /* the caller's mistake: a null pointer, a bad box, a call out of turn */
    SHEAF_BAD_HANDLE = 3,    /* never opened, closed already, or of another kind */
    SHEAF_NOT_FOUND = 4,     /* no such file, variable, attribute, step or block */
    SHEAF_EXISTS = 5,        /* the output, or its export */
    SHEAF_BUSY = 6,          /* another job is writing the output */
    SHEAF_REFUSED = 7,       /* the ranks' blocks make no step; the writer can go on */
    SHEAF_ABORTED = 8,       /* a rank or the coordinator was lost, or gave up */
    SHEAF_NO_SPACE = 9,      /* a disk or a quota is full */
    SHEAF_NOT_BP = 10,       /* the file is something else */
    SHEAF_DAMAGED = 11,      /* bytes of the output are missing or have changed */
    SHEAF_CANCELLED = 12,    /* by sheaf_cancel */
    SHEAF_FORKED = 13,       /* this is a child of a process that had used the library */
    SHEAF_NO_STEP = 14,      /* from sheaf_next_step: none yet */
    SHEAF_FINISHED = 15,     /* the same: every rank has closed the output */
    SHEAF_WRITERS_GONE = 16, /* the same: the job has died, or ended early */
    SHEAF_PENDING = 17       /* from a call that takes seconds to wait for a step: the time is up */
};

/* Element types. A complex number is its real and then its imaginary part. */
enum {
    SHEAF_INT8 = 0, SHEAF_INT16 = 1, SHEAF_INT32 = 2, SHEAF_INT64 = 4,
    SHEAF_UINT8 = 50, SHEAF_UINT16 = 51, SHEAF_UINT32 = 52, SHEAF_UINT64 = 54,
    SHEAF_FLOAT32 = 5, SHEAF_FLOAT64 = 6, SHEAF_COMPLEX64 = 10, SHEAF_COMPLEX128 = 11,
    SHEAF_STRING = 9,        /* a variable or an attribute */
    SHEAF_STRING_ARRAY = 12  /* an attribute */
};

enum { SHEAF_MAX_AXES = 32 };

/* A handle stands for options, a writer, a pending step, a reader, a follower or matches.
 * It is never 0, and none is used twice. */
typedef int64_t sheaf_handle;

/* The release. */
const char *sheaf_version(void);
/* The name of a status, such as "SHEAF_BUSY". */
const char *sheaf_status_name(int status);
/* Why this thread's last failed call failed. It holds until the next one fails. */
const char *sheaf_error_message(void);

/* Ends a handle of any kind, even when it fails. For a writer it waits until all
 * ranks have closed, and the indexes and any export are written. A reader's calls
 * in other threads are cancelled. */
int sheaf_close(sheaf_handle handle);

/* Makes the calls in progress on a handle return SHEAF_CANCELLED soon; for a call that
 * takes options, pass those. It is for another thread, and not for a signal handler.
 * A writer whose call was cancelled has left its job, and can only be closed,
 * unless it was only waiting: in sheaf_wait, or for room in its buffer. */
int sheaf_cancel(sheaf_handle handle);

/* ---- Options. Wherever they are asked for, 0 means the defaults. ----
 *
 *   rank, size         this process's place among those that open the output, if they have
 *                      no communicator. The default is the launcher's
 *   job                with rank and size: a name, for groups that may open one path at once
 *   files              1 for a single file, or the number of subfiles
 *   keep               with SHEAF_REPLACE, keep the last so many outputs, the new one included.
 *                      With 3, those before c.bp are c.1.bp and c.2.bp
 *   keep_steps         with SHEAF_APPEND, keep only so many steps
 *   group              the name of the BP group
 *   allow_overlap, durable, no_sync, finish_on_signal      true or false
 *   exact_names        true to keep names apart that differ only in the slashes at their ends.
 *                      By default a put of "/T" continues an existing "T"
 *   empty_blocks       true to store blocks that have no cells, for ADIOS2's reader to count
 *   on_loss            abort, wait or continue
 *   lease, join_timeout      a duration, such as 30s
 *   compression        a level from 1 to 9 for every array: see sheaf_set_compression
 *   buffer             what pending steps may hold: bytes, or a size such as 64MiB. The
 *                      default is $SHEAF_BUFFER, or 256MiB
 *   export             an HDF5 or netCDF file to make at close. Where rank 0 is the
 *                      coordinator, that runs the command sheaf, or $SHEAF_COMMAND
 */
int sheaf_options(sheaf_handle *options);
int sheaf_set_option(sheaf_handle options, const char *name, const char *value);

/* ---- Communicators. sheaf_mpi.h makes one of an MPI_Comm. ----
 *
 * With one, an open is collective: the ranks find each other through it, under any launcher,
 * and it succeeds on all of them or on none. It is used only during that call, and on the
 * calling thread. */
typedef struct {
    int rank, size;
    /* Waits for all ranks, and replaces data by the bitwise OR of what they passed, which is
     * as many bytes on each. It returns 0, or else an error code of its own. */
    int (*allreduce_or)(intptr_t context, void *data, int bytes);
    intptr_t context;
    /* The size of MPI_COMM_WORLD, or 0 not to compare it with the launcher's. Under another MPI's
     * mpirun each rank is a world of 1, and the open is refused. */
    int world_size;
} sheaf_communicator;

/* Takes the place of the open on a rank that cannot make it, so that the others fail too, and
 * hear why. */
int sheaf_decline_open(const sheaf_communicator *communicator, const char *why);

/* ---- Writing. All ranks open, end the same number of steps, and close. ---- */

enum {
    SHEAF_CREATE = 0,  /* fails if the output exists */
    SHEAF_REPLACE = 1, /* the old output stays until the first step is acknowledged, or the close */
    SHEAF_APPEND = 2   /* to a finished or crashed output, or creates one; replaces only its own export */
};

/* Returns when all ranks have joined. */
int sheaf_open_writer(const char *path, int mode, sheaf_handle options, sheaf_handle *writer);
int sheaf_open_writer_on(const sheaf_communicator *communicator, const char *path, int mode, sheaf_handle options,
                         sheaf_handle *writer);

/* This process's place in the job of a writer or a reader. Either pointer may be null. */
int sheaf_place(sheaf_handle handle, int *rank, int *size);
/* The number of steps. For a writer that is the number of the next one, from which a
 * restarted program goes on. */
int sheaf_steps(sheaf_handle handle, int64_t *steps);

int sheaf_begin_step(sheaf_handle writer);

/* Flags of a put. */
enum {
    /* The first axis varies fastest, as in Fortran. Readers see the axes reversed. */
    SHEAF_COLUMN_MAJOR = 1,
    /* The ranks' blocks are stacked along the slowest axis. shape and start must be null. */
    SHEAF_JOINED = 2,
    /* data may change as soon as the call returns. A block of under 128 KiB is copied,
     * and a larger one written at once; but see sheaf_begin_step_async. */
    SHEAF_NOW = 4,
    /* Only for sheaf_put_strided: the numbers are in the other byte order. */
    SHEAF_SWAPPED = 8
};

/* Adds a block of count[d] cells from start[d] of a global array. With a null shape
 * and start it is a local array, and with no axes a scalar. data may be null if the
 * block is empty.
 *
 * An array is not copied: it must stay as it is until sheaf_flush or sheaf_end_step
 * returns. A put that is refused adds nothing, and the step goes on without it. */
int sheaf_put(sheaf_handle writer, const char *name, int type, const void *data,
              int axes, const int64_t *shape, const int64_t *start, const int64_t *count, int flags);

/* The same for a block that lies from offset[d] within a larger array of memory[d]
 * cells, as it does inside ghost cells. */
int sheaf_put_inside(sheaf_handle writer, const char *name, int type, const void *data,
                     int axes, const int64_t *shape, const int64_t *start, const int64_t *count,
                     const int64_t *memory, const int64_t *offset, int flags);

/* The same for a block whose cells lie strides[d] bytes apart, which may be negative. data is
 * its first cell. It is packed at once, as with SHEAF_NOW, and after sheaf_begin_step_async
 * that is the only copy of a large block. */
int sheaf_put_strided(sheaf_handle writer, const char *name, int type, const void *data,
                      int axes, const int64_t *shape, const int64_t *start, const int64_t *count,
                      const int64_t *strides, int flags);

int sheaf_put_string(sheaf_handle writer, const char *name, const char *value);

/* Writes the blocks that were put so far, so that their memory may be reused. */
int sheaf_flush(sheaf_handle writer);

/* Waits for all ranks. SHEAF_OK means that the step is acknowledged: it will read
 * back whichever processes die. */
int sheaf_end_step(sheaf_handle writer);

/* Ends a step without waiting for the disk or the other ranks. It copies the blocks, so
 * the arrays may change at once, and blocks only while the buffer is full. The step is
 * pending, and not safe from a crash, until it is acknowledged. sheaf_flush,
 * sheaf_end_step and sheaf_close first wait for the pending steps.
 *
 * pending may be null. Otherwise it gets a handle for sheaf_wait_step, which outlives
 * the writer, and which sheaf_close frees without touching the step. */
int sheaf_end_step_async(sheaf_handle writer, sheaf_handle *pending);

/* Begins a step in which SHEAF_NOW copies large blocks too, up to the size of the buffer,
 * since writing them would wait. sheaf_end_step_async does not copy those again. Without that
 * flag it is the same as sheaf_begin_step. */
int sheaf_begin_step_async(sheaf_handle writer);

/* The next three are for a thread that must not stay in a call for long, such as an interpreter's.
 *
 * This is sheaf_end_step, but returns SHEAF_PENDING after so many seconds. The call then goes on
 * as if in another thread, and still borrows the arrays. pending gets a handle with which
 * sheaf_wait_step gives its outcome, which no other call reports. Otherwise pending gets 0. */
int sheaf_end_step_within(sheaf_handle writer, double seconds, sheaf_handle *pending);

/* The same for sheaf_put_inside, or for sheaf_put_strided if strides is not null. The call borrows
 * the name and the lists too. With null for memory, offset and strides it is sheaf_put. */
int sheaf_put_within(sheaf_handle writer, const char *name, int type, const void *data,
                     int axes, const int64_t *shape, const int64_t *start, const int64_t *count,
                     const int64_t *memory, const int64_t *offset, const int64_t *strides, int flags,
                     double seconds, sheaf_handle *pending);

/* This is sheaf_end_step_async, but returns SHEAF_PENDING and leaves the step open if the buffer
 * is still full after so many seconds, and at once if the step may be larger than the buffer. */
int sheaf_end_step_async_within(sheaf_handle writer, double seconds, sheaf_handle *pending);

/* Waits until no step is pending: for so many seconds, after which it returns
 * SHEAF_PENDING, or with a negative number for as long as the job lives. It, or else
 * sheaf_close, reports the refused steps that nobody has waited for. */
int sheaf_wait(sheaf_handle writer, double seconds);

/* Waits likewise for one step, and returns what sheaf_end_step would have. */
int sheaf_wait_step(sheaf_handle pending, double seconds);

/* Sets done to 1 if sheaf_wait_step would not wait, and otherwise to 0. */
int sheaf_step_done(sheaf_handle pending, int *done);

/* Sets an attribute of count elements, from the open or next step on. That of the variable T
 * is called "T/name". For SHEAF_STRING, data is the text and count is ignored; for
 * SHEAF_STRING_ARRAY it is count pointers to text. One rank is enough. */
int sheaf_set_attribute(sheaf_handle writer, const char *name, int type, const void *data, int64_t count);

/* The same for a list of numbers, which stays a list even if it has one element. */
int sheaf_set_attribute_list(sheaf_handle writer, const char *name, int type, const void *data, int64_t count);

/* Sets what a global array's unwritten cells read as. It comes before the first put. */
int sheaf_set_fill(sheaf_handle writer, const char *name, int type, const void *value);

/* Has this rank's later puts of an array shuffled and compressed with zstd, at a level from
 * 1 to 9, or with 0 not at all. It overrides the option. Of the stock readers, only an
 * ADIOS2 that was built with Blosc reads such an array. If no rank ever puts the name,
 * sheaf_close warns on stderr. */
int sheaf_set_compression(sheaf_handle writer, const char *name, int level);

/* The same at a level from 1 to 9, but floats are first rounded, so that they compress far better. Give
 * either an absolute tolerance or from 1 to 15 significant digits, and 0 for the other. The caller's array
 * is not changed. NaNs, infinities, zeros and the values that mark missing data stay exact. Set a marker
 * that lies between real values on every rank, before the first put. */
int sheaf_set_lossy_compression(sheaf_handle writer, const char *name, int level, double tolerance, int digits);

/* Closes a writer whose rank cannot go on, and drops its open step. The other ranks
 * hear why, and the job follows its policy for a lost rank. Pending steps get five
 * seconds to be acknowledged. */
int sheaf_abort(sheaf_handle writer, const char *why);

/* ---- Whole outputs. One process makes these calls, and not every rank. ----
 *
 * They take all the parts of an output, and return SHEAF_BUSY while a job is writing it.
 * One that is cut short leaves no output in pieces, and the same call completes it. Of
 * the options, a move and a removal use lease. */

/* Renames an output. With SHEAF_CREATE it fails if the name is taken, and with
 * SHEAF_REPLACE it replaces that output. */
int sheaf_move(const char *from, const char *to, int mode, sheaf_handle options);

/* Deletes an output. It refuses a file that is not Sheaf's. */
int sheaf_remove(const char *path, sheaf_handle options);

/* Verifies a crashed output, and writes the index and footer that ADIOS's readers need. If a
 * step is damaged, it returns SHEAF_DAMAGED and changes nothing. It leaves a finished output
 * alone, unless the option keep_steps shortens it. It uses no other option. */
int sheaf_recover(const char *path, sheaf_handle options);

/* ---- Reading ---- */

/* Opens an output in this process alone: finished, live or crashed, or ADIOS's own. */
int sheaf_open_reader(const char *path, sheaf_handle *reader);

/* Gives a text with which any process can open the same steps again: the output's absolute path and its
 * identity. It comes back as with sheaf_read_string. ADIOS gives its files no identity, so for those the
 * first call takes a fingerprint: make it right after the open. From then on, a read fails with
 * SHEAF_NOT_FOUND if ADIOS has written the output again. */
int sheaf_bookmark(sheaf_handle reader, char *buffer, int64_t capacity, int64_t *length);

/* Opens just the steps of a bookmark, even if the output has been appended to or finished since.
 * It returns SHEAF_NOT_FOUND if they were rewound or replaced, or if a finished file of ADIOS's has changed at all. */
int sheaf_reopen(const char *bookmark, sheaf_handle *reader);

/* Opens an output on all ranks of a job, which then all have the same steps. */
int sheaf_open_together(const char *path, sheaf_handle options, sheaf_handle *reader);
int sheaf_open_reader_on(const sheaf_communicator *communicator, const char *path, sheaf_handle options,
                         sheaf_handle *reader);

/* This rank's share of an array. The shares tile it. */
int sheaf_share(sheaf_handle reader, int axes, const int64_t *shape, int64_t *start, int64_t *count);

/* Follows an output, which need not exist yet. The handle is a reader of the steps
 * that sheaf_next_step has seen. */
int sheaf_follow(const char *path, sheaf_handle *follower);

/* Gives the number of the next step, waiting for so many seconds, or with a negative
 * number for as long as the job lives. Or it returns SHEAF_NO_STEP, SHEAF_FINISHED or
 * SHEAF_WRITERS_GONE. */
int sheaf_next_step(sheaf_handle follower, double seconds, int64_t *step);

/* As a step: the first that holds the variable. As a block: the whole global array, a
 * local array's only block, or the lowest rank's scalar. */
enum { SHEAF_DEFAULT = -1 };

/* Gives the bytes of memory that this process may use: the host's, or its cgroup's limit. An
 * allocation beyond that limit succeeds, and the process is killed as it reads into it. */
int sheaf_memory_limit(int64_t *bytes);

/* Reads count[d] cells from start[d], stride[d] apart, of a variable of that type and
 * so many axes into data, which has exactly that many elements. With a null start and
 * count it takes all of the array or block. stride may be null too. */
int sheaf_read(sheaf_handle reader, const char *name, int64_t step, int64_t block,
               int axes, const int64_t *start, const int64_t *count, const int64_t *stride,
               int type, void *data, int64_t elements);

/* The same into part of a larger array, which has memory[d] cells along each axis d. The cells
 * that are read begin at offset[d]. Those around them, such as ghost cells, are not touched. */
int sheaf_read_inside(sheaf_handle reader, const char *name, int64_t step, int64_t block,
                      int axes, const int64_t *start, const int64_t *count, const int64_t *stride,
                      int type, void *data, const int64_t *memory, const int64_t *offset);

/* Text comes back through a buffer of capacity bytes, which may be 0. length, unless it
 * is null, gets that of all the text. If that does not fit with its NUL, the buffer has
 * as much as does, and the call still succeeds, as snprintf does. */
int sheaf_read_string(sheaf_handle reader, const char *name, int64_t step, int64_t block,
                      char *buffer, int64_t capacity, int64_t *length);

/* ---- Queries ---- */

/* Narrows a query, or adds to its result. Members that are 0 do neither. */
typedef struct {
    int64_t first_step, steps;    /* so many steps, or with 0 all from the first on */
    int64_t limit;                /* it stops after so many matches */
    const int64_t *start, *count; /* a box of the global arrays, of so many axes */
    int32_t axes;
    int32_t shown_count;
    const char *const *shown;     /* further variables or components, whose values the matches get too */
} sheaf_query_scope;

/* Finds the cells that meet a condition such as "T > 300 && position[0] <= 2", as the command "sheaf query"
 * does. scope may be null. The matches are held in memory until sheaf_close, by step and then in row-major
 * order. It returns SHEAF_BAD_ARGUMENT if they outgrow a quarter of sheaf_memory_limit. */
int sheaf_query(sheaf_handle reader, const char *condition, const sheaf_query_scope *scope, sheaf_handle *matches);

typedef struct {
    int64_t count;   /* of matches */
    int64_t columns; /* the variables and components of the condition, and then those that are shown */
    int32_t axes;    /* of a match's index */
    int32_t local;   /* the arrays are local, so an index lies within a block */
} sheaf_matches_info;

int sheaf_inquire_matches(sheaf_handle matches, sheaf_matches_info *info);
/* Gives each match's step, its block or -1, and the axes numbers of its index. count must be that of the
 * matches. Any of the arrays may be null. */
int sheaf_match_places(sheaf_handle matches, int64_t *steps, int64_t *blocks, int64_t *indices, int64_t count);
/* Gives a column's element type, unless type is null, and its name, such as "position[0]". */
int sheaf_match_column(sheaf_handle matches, int64_t column, int *type, char *buffer, int64_t capacity, int64_t *length);
/* Gives a column's value for each match. */
int sheaf_match_values(sheaf_handle matches, int64_t column, int type, void *data, int64_t count);

/* ---- Listing ---- */

/* One element, in the member of its type. */
typedef union {
    int8_t int8; int16_t int16; int32_t int32; int64_t int64;
    uint8_t uint8; uint16_t uint16; uint32_t uint32; uint64_t uint64;
    float float32; double float64; float complex64[2]; double complex128[2];
} sheaf_value;

typedef struct {
    int64_t steps, variables, attributes;
    int32_t finished;    /* it has its footer */
    int32_t checksummed; /* Sheaf wrote it */
} sheaf_output_info;

enum { SHEAF_SCALAR = 0, SHEAF_GLOBAL = 1, SHEAF_LOCAL = 2 };

typedef struct {
    int32_t type, kind, axes;
    int32_t column_major; /* the writer's axes were the reverse of those given here */
    int32_t has_nan;
    int32_t has_range;    /* min and max are set: over all steps, leaving NaN out */
    int64_t steps;        /* how many hold it */
    sheaf_value min, max, fill;
} sheaf_variable_info;

typedef struct {
    int32_t rank, has_nan, has_range, axes;
    int64_t start[SHEAF_MAX_AXES], count[SHEAF_MAX_AXES];
    sheaf_value min, max;
} sheaf_block_info;

int sheaf_inquire_output(sheaf_handle reader, sheaf_output_info *info);
/* Why the output's job ended early, or no text if it did not. */
int sheaf_failure(sheaf_handle reader, char *buffer, int64_t capacity, int64_t *length);
/* The ranks without which a step was committed. As with text, ranks takes as many as
 * fit, and count gets how many there are. */
int sheaf_missing_ranks(sheaf_handle reader, int64_t step, int64_t *ranks, int64_t capacity, int64_t *count);

/* Variables and attributes are numbered in the order of their names. */
int sheaf_variable_name(sheaf_handle reader, int64_t index, char *buffer, int64_t capacity, int64_t *length);
int sheaf_inquire_variable(sheaf_handle reader, const char *name, sheaf_variable_info *info);
/* The numbers of the steps that hold a variable, as many as fit. count may be null. */
int sheaf_variable_steps(sheaf_handle reader, const char *name, int64_t *steps, int64_t capacity, int64_t *count);
/* Sets constant to 1 if the variable describes the whole run, as a mesh does, and otherwise to 0. That is so
 * if only the first of several steps holds it, unless its attribute "NAME/constant" is 1 or 0, or "true"
 * or "false". A constant has values, a shape and blocks in every step: those of its latest write up to
 * that step, or else those of its first. */
int sheaf_is_constant(sheaf_handle reader, const char *name, int *constant);
/* Sets changes to 1 if a global array's shape differs between steps, and otherwise to 0. */
int sheaf_shape_changes(sheaf_handle reader, const char *name, int *changes);
/* The shape of a global array in a step. shape has room for so many axes. */
int sheaf_shape(sheaf_handle reader, const char *name, int64_t step, int axes, int64_t *shape);
int sheaf_count_blocks(sheaf_handle reader, const char *name, int64_t step, int64_t *blocks);
int sheaf_inquire_block(sheaf_handle reader, const char *name, int64_t step, int64_t block, sheaf_block_info *info);

/* The dimensions that a variable has in the netCDF export: one for its steps, and then one for
 * each axis. A constant, or a coordinate that does not move, has none for its steps. The count is 0 for
 * a local array, and for one whose shape changes. The first of these calls reads the coordinates. */
int sheaf_count_dimensions(sheaf_handle reader, const char *name, int64_t *count);
int sheaf_dimension_name(sheaf_handle reader, const char *name, int64_t index,
                         char *buffer, int64_t capacity, int64_t *length);
/* The name of the variable that gives the positions along a dimension, or no text if none does. */
int sheaf_dimension_coordinate(sheaf_handle reader, const char *name, int64_t index,
                               char *buffer, int64_t capacity, int64_t *length);
/* What the netCDF export has in a group, such as "/", as JSON. If tree is not 0, the groups below are
 * described too. The form is for the xarray engine, and may change in any release. */
int sheaf_describe(sheaf_handle reader, const char *group, int tree, char *buffer, int64_t capacity, int64_t *length);

/* These give the last value of each attribute. */
int sheaf_attribute_name(sheaf_handle reader, int64_t index, char *buffer, int64_t capacity, int64_t *length);
/* count is that of its numbers or strings. Either pointer may be null. */
int sheaf_inquire_attribute(sheaf_handle reader, const char *name, int *type, int64_t *count);
int sheaf_read_attribute(sheaf_handle reader, const char *name, int type, void *data, int64_t elements);
int sheaf_read_attribute_string(sheaf_handle reader, const char *name, int64_t index,
                                char *buffer, int64_t capacity, int64_t *length);

/* These list the attributes of one variable. A name is such as "units", or if whole is not 0 such
 * as "T/units", which the calls above take. */
int sheaf_count_variable_attributes(sheaf_handle reader, const char *name, int64_t *count);
int sheaf_variable_attribute_name(sheaf_handle reader, const char *name, int64_t index, int whole,
                                  char *buffer, int64_t capacity, int64_t *length);

/* These give the attributes that have a value in a step, or with SHEAF_DEFAULT the last values.
 * is_list tells a list of one element from a single value, and may be null. */
int sheaf_count_attributes_at(sheaf_handle reader, int64_t step, int64_t *count);
int sheaf_attribute_name_at(sheaf_handle reader, int64_t step, int64_t index, char *buffer, int64_t capacity, int64_t *length);
int sheaf_inquire_attribute_at(sheaf_handle reader, const char *name, int64_t step, int *type, int64_t *count, int *is_list);
int sheaf_read_attribute_at(sheaf_handle reader, const char *name, int64_t step, int type, void *data, int64_t elements);
int sheaf_read_attribute_string_at(sheaf_handle reader, const char *name, int64_t step, int64_t index,
                                   char *buffer, int64_t capacity, int64_t *length);

/* This is for the Python package alone, and may change in any release. It returns a Python object. */
void *sheaf_python_try_put(void);

#ifdef __cplusplus
}
#endif
#endif
