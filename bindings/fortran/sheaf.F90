! Sheaf's Fortran interface: write, append to, read, list and follow ADIOS BP outputs.
! Compile it with the program's own compiler, and link with -lsheaf. docs/guides/fortran.md is the manual.
!
! Axes are in Fortran's order, and positions in an array count from 1. Steps, blocks and
! ranks count from 0, as in every other language and in the sheaf command.
!
! Lists of indices take any type, so that each may be of either integer kind. Generic
! procedures could not tell the kinds of optional arguments apart. The standard way is class(*),
! but gfortran gives such an argument the wrong elements of axes%length, or of a pointer to it.
! It passes type(*) correctly, so there widen finds the type in the array's C descriptor.
#ifdef __GFORTRAN__
#define INDICES type(*)
#else
#define INDICES class(*)
#endif
module sheaf
   use, intrinsic :: iso_c_binding
   use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
   implicit none
   private
   public :: sheaf_move, sheaf_remove

   ! Values of stat. More may be added.
   integer, parameter, public :: sheaf_ok = 0, sheaf_failed = 1, sheaf_bad_argument = 2, sheaf_bad_handle = 3, &
      sheaf_not_found = 4, sheaf_exists = 5, sheaf_busy = 6, sheaf_refused = 7, sheaf_aborted = 8, &
      sheaf_no_space = 9, sheaf_not_bp = 10, sheaf_damaged = 11, sheaf_cancelled = 12, sheaf_forked = 13, &
      sheaf_no_step = 14, sheaf_finished = 15, sheaf_writers_gone = 16, sheaf_pending = 17

   ! Modes of a writer.
   integer, parameter, public :: sheaf_create = 0, sheaf_replace = 1, sheaf_append = 2

   ! Element types. complex(real32) is sheaf_complex64.
   integer, parameter, public :: sheaf_int8 = 0, sheaf_int16 = 1, sheaf_int32 = 2, sheaf_int64 = 4, &
      sheaf_uint8 = 50, sheaf_uint16 = 51, sheaf_uint32 = 52, sheaf_uint64 = 54, &
      sheaf_float32 = 5, sheaf_float64 = 6, sheaf_complex64 = 10, sheaf_complex128 = 11, &
      sheaf_string = 9, sheaf_string_array = 12

   ! Forms of a variable.
   integer, parameter, public :: sheaf_scalar = 0, sheaf_global = 1, sheaf_local = 2

   ! One of a list of strings, whose lengths differ.
   type, public :: sheaf_text
      character(:), allocatable :: text
   end type

   ! The ranks that open an output, as in sheaf.h. The module sheaf_mpi makes one of an MPI communicator.
   type, public, bind(c) :: sheaf_communicator
      integer(c_int) :: rank = 0, size = 0
      type(c_funptr) :: allreduce_or = c_null_funptr
      integer(c_intptr_t) :: context = 0
      integer(c_int) :: world_size = 0
   end type

   ! There is no finalizer: closing waits for the other ranks, and must not happen by a copy's going out of scope.
   type, abstract :: output
      integer(c_int64_t), private :: handle = 0
   contains
      procedure :: close => close_output
      procedure :: rank => rank_in_job
      procedure :: size => size_of_job
      procedure :: steps => count_steps
   end type

   type, public, extends(output) :: sheaf_writer
   contains
      procedure :: open => open_writer
      procedure :: begin_step, end_step, begin_step_async, end_step_async, set_compression
      procedure :: wait => wait_for_writer
      procedure :: abort => abort_writer
      procedure, private :: put_i8, put_i16, put_i32, put_i64, put_r32, put_r64, put_c32, put_c64, put_string
      generic :: put => put_i8, put_i16, put_i32, put_i64, put_r32, put_r64, put_c32, put_c64, put_string
      procedure, private :: set_attribute_i8, set_attribute_i16, set_attribute_i32, set_attribute_i64, &
         set_attribute_r32, set_attribute_r64, set_attribute_c32, set_attribute_c64, set_attribute_string, &
         set_attribute_strings, set_attribute_logical
      generic :: set_attribute => set_attribute_i8, set_attribute_i16, set_attribute_i32, set_attribute_i64, &
         set_attribute_r32, set_attribute_r64, set_attribute_c32, set_attribute_c64, set_attribute_string, &
         set_attribute_strings, set_attribute_logical
      procedure, private :: set_fill_i8, set_fill_i16, set_fill_i32, set_fill_i64, set_fill_r32, set_fill_r64, &
         set_fill_c32, set_fill_c64
      generic :: set_fill => set_fill_i8, set_fill_i16, set_fill_i32, set_fill_i64, set_fill_r32, set_fill_r64, &
         set_fill_c32, set_fill_c64
   end type

   type, public, extends(output) :: sheaf_reader
   contains
      procedure :: open => open_reader
      procedure :: open_together, share, follow, next_step, list, inquire_attribute
      procedure :: inquire => inquire_variable
      procedure, private :: read_i8, read_i16, read_i32, read_i64, read_r32, read_r64, read_c32, read_c64, read_string
      generic :: read => read_i8, read_i16, read_i32, read_i64, read_r32, read_r64, read_c32, read_c64, read_string
      procedure, private :: read_attribute_i8, read_attribute_i16, read_attribute_i32, read_attribute_i64, &
         read_attribute_r32, read_attribute_r64, read_attribute_c32, read_attribute_c64, read_attribute_string, &
         read_attribute_strings
      generic :: read_attribute => read_attribute_i8, read_attribute_i16, read_attribute_i32, read_attribute_i64, &
         read_attribute_r32, read_attribute_r64, read_attribute_c32, read_attribute_c64, read_attribute_string, &
         read_attribute_strings
   end type

   ! How a call went. The message is there only after a failure.
   type :: outcome
      integer :: status = sheaf_ok
      character(:), allocatable :: message
   end type

   ! A step that was ended without waiting. Its handle is freed once wait has the outcome.
   type, public :: sheaf_pending_step
      integer(c_int64_t), private :: handle = 0
      type(outcome), private :: result
   contains
      procedure :: wait => wait_for_step
      procedure :: done => step_is_done
   end type

#include "sheaf_c.inc"

contains

#define ELEMENT integer(int8)
#define CODE int(sheaf_int8, c_int)
#define PUT put_i8
#define SET_ATTRIBUTE set_attribute_i8
#define SET_FILL set_fill_i8
#define GET read_i8
#define GET_ATTRIBUTE read_attribute_i8
#define NEIGHBOUR neighbour_i8
#define GATHER gather_i8
#define SCATTER scatter_i8
#include "sheaf_typed.inc"

#define ELEMENT integer(int16)
#define CODE int(sheaf_int16, c_int)
#define PUT put_i16
#define SET_ATTRIBUTE set_attribute_i16
#define SET_FILL set_fill_i16
#define GET read_i16
#define GET_ATTRIBUTE read_attribute_i16
#define NEIGHBOUR neighbour_i16
#define GATHER gather_i16
#define SCATTER scatter_i16
#include "sheaf_typed.inc"

#define ELEMENT integer(int32)
#define CODE int(sheaf_int32, c_int)
#define PUT put_i32
#define SET_ATTRIBUTE set_attribute_i32
#define SET_FILL set_fill_i32
#define GET read_i32
#define GET_ATTRIBUTE read_attribute_i32
#define NEIGHBOUR neighbour_i32
#define GATHER gather_i32
#define SCATTER scatter_i32
#include "sheaf_typed.inc"

#define ELEMENT integer(int64)
#define CODE int(sheaf_int64, c_int)
#define PUT put_i64
#define SET_ATTRIBUTE set_attribute_i64
#define SET_FILL set_fill_i64
#define GET read_i64
#define GET_ATTRIBUTE read_attribute_i64
#define NEIGHBOUR neighbour_i64
#define GATHER gather_i64
#define SCATTER scatter_i64
#include "sheaf_typed.inc"

#define ELEMENT real(real32)
#define CODE int(sheaf_float32, c_int)
#define PUT put_r32
#define SET_ATTRIBUTE set_attribute_r32
#define SET_FILL set_fill_r32
#define GET read_r32
#define GET_ATTRIBUTE read_attribute_r32
#define NEIGHBOUR neighbour_r32
#define GATHER gather_r32
#define SCATTER scatter_r32
#include "sheaf_typed.inc"

#define ELEMENT real(real64)
#define CODE int(sheaf_float64, c_int)
#define PUT put_r64
#define SET_ATTRIBUTE set_attribute_r64
#define SET_FILL set_fill_r64
#define GET read_r64
#define GET_ATTRIBUTE read_attribute_r64
#define NEIGHBOUR neighbour_r64
#define GATHER gather_r64
#define SCATTER scatter_r64
#include "sheaf_typed.inc"

#define ELEMENT complex(real32)
#define CODE int(sheaf_complex64, c_int)
#define PUT put_c32
#define SET_ATTRIBUTE set_attribute_c32
#define SET_FILL set_fill_c32
#define GET read_c32
#define GET_ATTRIBUTE read_attribute_c32
#define NEIGHBOUR neighbour_c32
#define GATHER gather_c32
#define SCATTER scatter_c32
#include "sheaf_typed.inc"

#define ELEMENT complex(real64)
#define CODE int(sheaf_complex128, c_int)
#define PUT put_c64
#define SET_ATTRIBUTE set_attribute_c64
#define SET_FILL set_fill_c64
#define GET read_c64
#define GET_ATTRIBUTE read_attribute_c64
#define NEIGHBOUR neighbour_c64
#define GATHER gather_c64
#define SCATTER scatter_c64
#include "sheaf_typed.inc"

   ! ---- Writers and readers ----

   subroutine close_output(self, stat, errmsg)
      class(output), intent(inout) :: self
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      type(outcome) :: o

      ! As with a unit, closing what is not open does nothing.
      if (self%handle /= 0) o = called(c_close(self%handle))
      self%handle = 0
      call report(o, stat, errmsg)
   end subroutine

   integer function rank_in_job(self)
      class(output), intent(in) :: self
      integer(c_int) :: mine, ranks

      call report(called(c_place(self%handle, mine, ranks)))
      rank_in_job = mine
   end function

   integer function size_of_job(self)
      class(output), intent(in) :: self
      integer(c_int) :: mine, ranks

      call report(called(c_place(self%handle, mine, ranks)))
      size_of_job = ranks
   end function

   integer function count_steps(self)
      class(output), intent(in) :: self
      integer(int64) :: steps

      call report(called(c_steps(self%handle, steps)))
      count_steps = int(steps)
   end function

   ! Opening again would lose the handle, and leave the other ranks waiting for its close.
   type(outcome) function unopened(self, path) result(o)
      class(output), intent(in) :: self
      character(*), intent(in) :: path

      if (self%handle /= 0) call refuse(o, path, "this writer or reader is open already")
   end function

   ! ---- Options ----

   subroutine job_options(o, options, rank, size, job, join_timeout)
      type(outcome), intent(inout) :: o
      integer(c_int64_t), intent(out) :: options
      integer, intent(in), optional :: rank, size
      character(*), intent(in), optional :: job
      real, intent(in), optional :: join_timeout

      options = 0
      if (ok(o)) o = called(c_options(options))
      call set_option(o, options, "rank", number=rank)
      call set_option(o, options, "size", number=size)
      call set_option(o, options, "job", text=job)
      call set_option(o, options, "join_timeout", seconds=join_timeout)
   end subroutine

   subroutine set_option(o, options, name, text, number, flag, seconds)
      type(outcome), intent(inout) :: o
      integer(c_int64_t), intent(in) :: options
      character(*), intent(in) :: name
      character(*), intent(in), optional :: text
      integer, intent(in), optional :: number
      logical, intent(in), optional :: flag
      real, intent(in), optional :: seconds
      character(64) :: digits

      if (.not. ok(o)) return
      digits = ""
      if (present(number)) write (digits, "(i0)") number
      if (present(flag)) digits = merge("true ", "false", flag)
      if (present(seconds)) write (digits, "(f40.6, 's')") seconds
      if (digits /= "") o = called(c_set_option(options, c_text(name), c_text(adjustl(digits))))
      if (present(text)) o = called(c_set_option(options, c_text(name), c_text(text)))
   end subroutine

   subroutine drop_options(o, options)
      type(outcome), intent(inout) :: o
      integer(c_int64_t), intent(in) :: options
      type(outcome) :: closing

      if (options /= 0) closing = called(c_close(options))
      if (ok(o)) o = closing
   end subroutine

   ! A rank that has failed before the open must still meet the others, or they would wait for it.
   subroutine decline_if_failed(o, comm)
      type(outcome), intent(in) :: o
      type(sheaf_communicator), intent(in), optional :: comm
      integer(c_int) :: ignored

      if (present(comm) .and. .not. ok(o)) ignored = c_decline_open(comm, c_text(o%message))
   end subroutine

   pure integer(c_int) function chosen_mode(mode)
      integer, intent(in), optional :: mode

      chosen_mode = sheaf_create
      if (present(mode)) chosen_mode = int(mode, c_int)
   end function

   ! ---- Whole outputs ----

   subroutine sheaf_move(from, to, mode, stat, errmsg)
      character(*), intent(in) :: from, to
      integer, intent(in), optional :: mode
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg

      call report(called(c_move(c_text(from), c_text(to), chosen_mode(mode), 0_c_int64_t)), stat, errmsg)
   end subroutine

   subroutine sheaf_remove(path, stat, errmsg)
      character(*), intent(in) :: path
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg

      call report(called(c_remove(c_text(path), 0_c_int64_t)), stat, errmsg)
   end subroutine

   ! ---- Writing ----

   subroutine open_writer(self, path, mode, keep_steps, rank, size, job, files, group, export, durable, no_sync, &
                          allow_overlap, finish_on_signal, on_loss, lease, join_timeout, stat, errmsg, buffer, compression, keep, &
                          comm, exact_names)
      class(sheaf_writer), intent(inout) :: self
      character(*), intent(in) :: path
      integer, intent(in), optional :: mode, keep_steps, rank, size, files, compression, keep
      character(*), intent(in), optional :: job, group, export, on_loss, buffer
      logical, intent(in), optional :: durable, no_sync, allow_overlap, finish_on_signal, exact_names
      real, intent(in), optional :: lease, join_timeout
      type(sheaf_communicator), intent(in), optional :: comm
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      type(outcome) :: o
      integer(c_int64_t) :: options

      o = unopened(self, path)
      call job_options(o, options, rank, size, job, join_timeout)
      call set_option(o, options, "keep", number=keep)
      call set_option(o, options, "keep_steps", number=keep_steps)
      call set_option(o, options, "files", number=files)
      call set_option(o, options, "group", text=group)
      call set_option(o, options, "export", text=export)
      call set_option(o, options, "durable", flag=durable)
      call set_option(o, options, "no_sync", flag=no_sync)
      call set_option(o, options, "allow_overlap", flag=allow_overlap)
      call set_option(o, options, "finish_on_signal", flag=finish_on_signal)
      call set_option(o, options, "exact_names", flag=exact_names)
      call set_option(o, options, "on_loss", text=on_loss)
      call set_option(o, options, "compression", number=compression)
      call set_option(o, options, "buffer", text=buffer)
      call set_option(o, options, "lease", seconds=lease)
      call decline_if_failed(o, comm)
      if (ok(o) .and. present(comm)) then
         o = called(c_open_writer_on(comm, c_text(path), chosen_mode(mode), options, self%handle))
      else if (ok(o)) then
         o = called(c_open_writer(c_text(path), chosen_mode(mode), options, self%handle))
      end if
      call drop_options(o, options)
      call report(o, stat, errmsg)
   end subroutine

   subroutine begin_step(self, stat, errmsg)
      class(sheaf_writer), intent(in) :: self
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg

      call report(called(c_begin_step(self%handle)), stat, errmsg)
   end subroutine

   subroutine end_step(self, stat, errmsg)
      class(sheaf_writer), intent(in) :: self
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg

      call report(called(c_end_step(self%handle)), stat, errmsg)
   end subroutine

   subroutine begin_step_async(self, stat, errmsg)
      class(sheaf_writer), intent(in) :: self
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg

      call report(called(c_begin_step_async(self%handle)), stat, errmsg)
   end subroutine

   subroutine end_step_async(self, pending, stat, errmsg)
      class(sheaf_writer), intent(in) :: self
      type(sheaf_pending_step), intent(inout), optional :: pending
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg

      if (present(pending)) then
         call forget(pending)
         pending%result = called(c_end_step_async(self%handle, pending%handle))
         call report(pending%result, stat, errmsg)
      else
         call report(called(c_end_step_async(self%handle)), stat, errmsg)
      end if
   end subroutine

   subroutine wait_for_writer(self, timeout, stat, errmsg)
      class(sheaf_writer), intent(in) :: self
      real, intent(in), optional :: timeout
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg

      call report(called(c_wait(self%handle, patience(timeout))), stat, errmsg)
   end subroutine

   subroutine wait_for_step(self, timeout, stat, errmsg)
      class(sheaf_pending_step), intent(inout) :: self
      real, intent(in), optional :: timeout
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg

      if (self%handle /= 0) self%result = called(c_wait_step(self%handle, patience(timeout)))
      if (self%result%status /= sheaf_pending) call forget(self)
      call report(self%result, stat, errmsg)
   end subroutine

   logical function step_is_done(self)
      class(sheaf_pending_step), intent(in) :: self
      integer(c_int) :: done

      done = 1
      if (self%handle /= 0) call report(called(c_step_done(self%handle, done)))
      step_is_done = done /= 0
   end function

   subroutine forget(step)
      class(sheaf_pending_step), intent(inout) :: step
      integer(c_int) :: ignored

      ! This fails only if a copy has freed the handle.
      if (step%handle /= 0) ignored = c_close(step%handle)
      step%handle = 0
   end subroutine

   ! A timeout as C takes it.
   real(c_double) function patience(timeout)
      real, intent(in), optional :: timeout

      patience = -1
      if (present(timeout)) patience = real(max(timeout, 0.0), c_double)
   end function

   ! With a tolerance, which is a real of either kind, or with digits, floats are first rounded within that bound.
   subroutine set_compression(self, name, level, stat, errmsg, tolerance, digits)
      class(sheaf_writer), intent(in) :: self
      character(*), intent(in) :: name
      integer, intent(in) :: level
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      class(*), intent(in), optional :: tolerance
      integer, intent(in), optional :: digits
      real(c_double) :: error
      integer(c_int) :: kept

      if (.not. (present(tolerance) .or. present(digits))) then
         call report(called(c_set_compression(self%handle, c_text(name), int(level, c_int))), stat, errmsg)
         return
      end if
      error = 0
      kept = 0
      if (present(digits)) kept = int(digits, c_int)
      if (present(tolerance)) then
         select type (tolerance)
         type is (real(c_float))
            error = real(tolerance, c_double)
         type is (real(c_double))
            error = tolerance
         type is (integer)
            error = real(tolerance, c_double)
         end select
      end if
      call report(called(c_set_lossy_compression(self%handle, c_text(name), int(level, c_int), error, kept)), stat, errmsg)
   end subroutine

   subroutine abort_writer(self, why, stat, errmsg)
      class(sheaf_writer), intent(inout) :: self
      character(*), intent(in) :: why
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg

      call report(called(c_abort(self%handle, c_text(why))), stat, errmsg)
      self%handle = 0
   end subroutine

   ! data gives only the shape, here and in read_cells. Its elements are in order from the address at, or
   ! else strides bytes apart. The lists have a fixed size, since allocating them would cost more than a small put.
   type(outcome) function put_cells(self, name, code, data, at, whole, start, count, ghosts, joined, strides) result(o)
      class(sheaf_writer), intent(in) :: self
      character(*), intent(in) :: name
      integer(c_int), intent(in) :: code
      type(*), intent(in) :: data(..)
      type(c_ptr), intent(in) :: at
      INDICES, intent(in), optional :: whole(..), start(..), count(..), ghosts(..)
      logical, intent(in), optional :: joined
      integer(int64), intent(in), optional :: strides(max_axes)
      integer(int64), target :: global(max_axes), first(max_axes)
      integer(int64) :: cells(max_axes), memory(max_axes), offset(max_axes)
      type(c_ptr) :: global_at, first_at, corner
      integer(c_int) :: flags, axes

      ! Nothing tells a variable from a temporary that dies on return, so data is never borrowed.
      flags = flag_column_major + flag_now
      axes = rank(data)
      if (present(joined)) then
         if (joined) flags = flags + flag_joined
         if (joined) axes = max(axes, 1)
      end if
      if (present(count)) axes = max(axes, size(count))
      if (present(whole)) axes = max(axes, size(whole))
      if (present(whole) .neqv. present(start)) call refuse(o, name, "shape and start must be given together")
      if (axes > max_axes) call refuse(o, name, "an array has 0 to "//decimal(int(max_axes, int64))//" axes, not "// &
                                       decimal(int(axes, int64)))
      if (.not. ok(o)) return
      call measure(o, name, data, memory(:axes))
      offset(:axes) = 0
      if (present(whole)) call take_into(o, name, "shape", whole, 0, global(:axes))
      if (present(start)) call take_into(o, name, "start", start, 1, first(:axes))
      if (present(count)) call take_into(o, name, "count", count, 0, cells(:axes))
      if (present(ghosts)) call take_into(o, name, "ghosts", ghosts, 0, offset(:axes))
      if (.not. ok(o)) return
      if (.not. present(count)) cells(:axes) = memory(:axes) - 2*offset(:axes)
      call check_inside(o, name, memory(:axes), offset(:axes), cells(:axes))
      if (.not. ok(o)) return

      global_at = c_null_ptr
      first_at = c_null_ptr
      if (present(whole)) then
         first(:axes) = first(:axes) - 1
         global_at = c_loc(global)
         first_at = c_loc(first)
      end if
      if (present(strides)) then
         corner = transfer(transfer(at, 0_c_intptr_t) + sum(offset(:axes)*strides(:axes)), at)
         o = called(c_put_strided(self%handle, c_text(name), code, corner, axes, global_at, first_at, cells, strides, flags))
      else if (all(cells(:axes) == memory(:axes))) then
         o = called(c_put_inside(self%handle, c_text(name), code, at, axes, global_at, first_at, cells, flags=flags))
      else
         o = called(c_put_inside(self%handle, c_text(name), code, at, axes, global_at, first_at, cells, memory, offset, flags))
      end if
   end function

   subroutine put_string(self, name, data, stat, errmsg)
      class(sheaf_writer), intent(in) :: self
      character(*), intent(in) :: name, data
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg

      call report(called(c_put_string(self%handle, c_text(name), c_text(data))), stat, errmsg)
   end subroutine

   ! A logical is stored as an 8-bit integer of 1 or 0.
   subroutine set_attribute_logical(self, name, data, stat, errmsg)
      class(sheaf_writer), intent(in) :: self
      character(*), intent(in) :: name
      logical, intent(in) :: data
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg

      call self%set_attribute(name, merge(1_int8, 0_int8, data), stat, errmsg)
   end subroutine

   subroutine set_attribute_string(self, name, data, stat, errmsg)
      class(sheaf_writer), intent(in) :: self
      character(*), intent(in) :: name, data
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      character(:, c_char), allocatable, target :: text

      text = c_text(data)
      call report(called(c_set_attribute(self%handle, c_text(name), int(sheaf_string, c_int), c_loc(text), 1_int64)), &
                  stat, errmsg)
   end subroutine

   subroutine set_attribute_strings(self, name, data, stat, errmsg)
      class(sheaf_writer), intent(in) :: self
      character(*), intent(in) :: name, data(:)
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      character(len(data) + 1, c_char), target :: texts(size(data))
      type(c_ptr), target :: pointers(size(data))
      integer :: i

      do i = 1, size(data)
         texts(i) = c_text(data(i))
         pointers(i) = c_loc(texts(i))
      end do
      call report(called(c_set_attribute(self%handle, c_text(name), int(sheaf_string_array, c_int), address(pointers), &
                                         size(data, kind=int64))), stat, errmsg)
   end subroutine

   ! ---- Reading. C gives and takes the axes in the reverse of Fortran's order. ----

   subroutine open_reader(self, path, stat, errmsg, comm)
      class(sheaf_reader), intent(inout) :: self
      character(*), intent(in) :: path
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      type(sheaf_communicator), intent(in), optional :: comm
      type(outcome) :: o

      o = unopened(self, path)
      call decline_if_failed(o, comm)
      if (ok(o) .and. present(comm)) then
         o = called(c_open_reader_on(comm, c_text(path), 0_c_int64_t, self%handle))
      else if (ok(o)) then
         o = called(c_open_reader(c_text(path), self%handle))
      end if
      call report(o, stat, errmsg)
   end subroutine

   subroutine open_together(self, path, rank, size, job, join_timeout, stat, errmsg)
      class(sheaf_reader), intent(inout) :: self
      character(*), intent(in) :: path
      integer, intent(in), optional :: rank, size
      character(*), intent(in), optional :: job
      real, intent(in), optional :: join_timeout
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      type(outcome) :: o
      integer(c_int64_t) :: options

      o = unopened(self, path)
      call job_options(o, options, rank, size, job, join_timeout)
      if (ok(o)) o = called(c_open_together(c_text(path), options, self%handle))
      call drop_options(o, options)
      call report(o, stat, errmsg)
   end subroutine

   subroutine share(self, shape, start, count, stat, errmsg)
      class(sheaf_reader), intent(in) :: self
      INDICES, intent(in) :: shape(..)
      integer(int64), allocatable, intent(out) :: start(:), count(:)
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      type(outcome) :: o
      integer(int64), allocatable :: whole(:)
      integer(int64) :: first(max_axes), cells(max_axes)

      call take(o, "share", "shape", shape, size(shape), 0, whole)
      if (ok(o)) o = called(c_share(self%handle, size(whole, kind=c_int), reversed(whole), first, cells))
      if (ok(o)) start = reversed(first(:size(whole))) + 1
      if (ok(o)) count = reversed(cells(:size(whole)))
      call report(o, stat, errmsg)
   end subroutine

   subroutine follow(self, path, stat, errmsg)
      class(sheaf_reader), intent(inout) :: self
      character(*), intent(in) :: path
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      type(outcome) :: o

      o = unopened(self, path)
      if (ok(o)) o = called(c_follow(c_text(path), self%handle))
      call report(o, stat, errmsg)
   end subroutine

   subroutine next_step(self, step, timeout, stat, errmsg)
      class(sheaf_reader), intent(in) :: self
      integer, intent(out) :: step
      real, intent(in), optional :: timeout
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      integer(int64) :: next

      next = -1
      call report(called(c_next_step(self%handle, patience(timeout), next)), stat, errmsg)
      step = int(next)
   end subroutine

   type(outcome) function read_cells(self, name, code, data, at, start, count, stride, ghosts, step, block) result(o)
      class(sheaf_reader), intent(in) :: self
      character(*), intent(in) :: name
      integer(c_int), intent(in) :: code
      type(*), intent(in) :: data(..)
      type(c_ptr), intent(in) :: at
      INDICES, intent(in), optional :: start(..), count(..), stride(..), ghosts(..)
      integer, intent(in), optional :: step, block
      integer(int64), allocatable :: whole(:), corner(:), first(:), cells(:), apart(:), memory(:), offset(:), room(:)
      type(variable_info) :: info
      integer :: axes

      call locate(o, self, name, step, block, info, whole, corner)
      if (.not. ok(o)) return
      axes = size(whole)
      allocate (memory(max(axes, rank(data))))
      call measure(o, name, data, memory)
      call take(o, name, "start", start, axes, 1, first)
      call take(o, name, "count", count, axes, 0, cells)
      call take(o, name, "stride", stride, axes, 1, apart)
      call take(o, name, "ghosts", ghosts, axes, 0, offset)
      if (present(ghosts) .and. rank(data) > axes) call refuse(o, name, "the array has more axes than ghosts has numbers")
      if (.not. ok(o)) return

      if (.not. allocated(first)) allocate (first(axes), source=1_int64)
      if (.not. allocated(apart)) allocate (apart(axes), source=1_int64)
      allocate (room(axes), source=merge((whole - first)/apart + 1, 0_int64, first <= whole))
      if (.not. allocated(cells)) then
         cells = room
         if (present(start)) cells = memory(:axes)
         if (present(start) .and. present(ghosts)) cells = memory - 2*offset
      end if
      if (present(ghosts)) then
         call check_inside(o, name, memory, offset, cells)
         if (.not. present(count) .and. any(cells /= memory - 2*offset)) then
            call refuse(o, name, "an array of shape "//listed(memory)//" has "//listed(memory - 2*offset)// &
                        " cells inside its ghost cells, not "//listed(cells))
         end if
         if (.not. ok(o)) return
      end if
      ! A rank's share may be empty, and may then start past the end.
      if (any(cells == 0) .and. (any(memory == 0) .or. present(ghosts))) return
      if (any(cells > room)) then
         call refuse(o, name, "its shape "//listed(whole)//" has no "//listed(cells)//" cells from "//listed(first)// &
                     " with stride "//listed(apart)//": give count, or ghosts, if the array is larger than what is to be read")
      else if (present(ghosts)) then
         o = called(c_read_inside(self%handle, c_text(name), chosen(step), chosen(block), int(axes, c_int), reversed(first - 1), &
                                  reversed(cells), reversed(apart), code, at, reversed(memory), reversed(offset)))
      else if (.not. holds(memory, cells, rank(data))) then
         call refuse(o, name, "an array of shape "//listed(memory(:rank(data)))//" cannot take "//listed(cells)//" cells")
      else if (axes == 0) then
         o = called(c_read(self%handle, c_text(name), chosen(step), chosen(block), 0_c_int, &
                           code=code, data=at, elements=1_int64))
      else
         o = called(c_read(self%handle, c_text(name), chosen(step), chosen(block), int(axes, c_int), reversed(first - 1), &
                           reversed(cells), reversed(apart), code, at, product(memory)))
      end if
   end function

   ! The right size is not enough: a transposed array would get every value in the wrong place.
   pure logical function holds(memory, cells, axes)
      integer(int64), intent(in) :: memory(:), cells(:)
      integer, intent(in) :: axes

      holds = product(memory) == product(cells)
      if (.not. holds .or. axes <= 1) return
      holds = count(memory /= 1) == count(cells /= 1)
      if (holds) holds = all(pack(memory, memory /= 1) == pack(cells, cells /= 1))
   end function

   ! Finds the shape and start of what a read with this step and block selects from.
   subroutine locate(o, self, name, step, block, info, whole, corner)
      type(outcome), intent(inout) :: o
      class(sheaf_reader), intent(in) :: self
      character(*), intent(in) :: name
      integer, intent(in), optional :: step, block
      type(variable_info), intent(out) :: info
      integer(int64), allocatable, intent(out) :: whole(:), corner(:)
      type(block_info) :: part

      call check_choice(o, name, step, block)
      if (ok(o)) o = called(c_inquire_variable(self%handle, c_text(name), info))
      if (.not. ok(o)) return
      part%start = 0
      if (present(block) .or. info%form == sheaf_local) then
         o = called(c_inquire_block(self%handle, c_text(name), chosen(step), max(chosen(block), 0_int64), part))
      else
         o = called(c_shape(self%handle, c_text(name), chosen(step), info%axes, part%count))
      end if
      if (.not. ok(o)) return
      whole = reversed(part%count(:info%axes))
      corner = reversed(part%start(:info%axes)) + 1
   end subroutine

   ! C takes -1 for the first step, which nobody who computes a step's number expects.
   subroutine check_choice(o, name, step, block)
      type(outcome), intent(inout) :: o
      character(*), intent(in) :: name
      integer, intent(in), optional :: step, block

      if ((present(step) .and. chosen(step) < 0) .or. (present(block) .and. chosen(block) < 0)) then
         call refuse(o, name, "steps and blocks count from 0, and not back from the last")
      end if
   end subroutine

   pure integer(int64) function chosen(number)
      integer, intent(in), optional :: number

      chosen = unchosen
      if (present(number)) chosen = number
   end function

   subroutine read_string(self, name, data, step, block, stat, errmsg)
      class(sheaf_reader), intent(in) :: self
      character(*), intent(in) :: name
      character(:), allocatable, intent(out) :: data
      integer, intent(in), optional :: step, block
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      type(outcome) :: o
      integer(int64) :: length

      length = 0
      call check_choice(o, name, step, block)
      do while (needs_room(o, data, length))
         o = called(c_read_string(self%handle, c_text(name), chosen(step), chosen(block), data, len(data, int64), length))
      end do
      call report(o, stat, errmsg)
   end subroutine

   subroutine read_attribute_string(self, name, data, stat, errmsg, step)
      class(sheaf_reader), intent(in) :: self
      character(*), intent(in) :: name
      character(:), allocatable, intent(out) :: data
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      integer, intent(in), optional :: step
      type(outcome) :: o
      type(sheaf_text), allocatable :: texts(:)

      call attribute_texts(o, self, name, step, texts)
      if (size(texts) /= 1) call refuse(o, name, "it is a list of strings, which needs an array of sheaf_text")
      data = ""
      if (ok(o)) data = texts(1)%text
      call report(o, stat, errmsg)
   end subroutine

   subroutine read_attribute_strings(self, name, data, stat, errmsg, step)
      class(sheaf_reader), intent(in) :: self
      character(*), intent(in) :: name
      type(sheaf_text), allocatable, intent(out) :: data(:)
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      integer, intent(in), optional :: step
      type(outcome) :: o

      call attribute_texts(o, self, name, step, data)
      call report(o, stat, errmsg)
   end subroutine

   subroutine attribute_texts(o, self, name, step, texts)
      type(outcome), intent(out) :: o
      class(sheaf_reader), intent(in) :: self
      character(*), intent(in) :: name
      integer, intent(in), optional :: step
      type(sheaf_text), allocatable, intent(inout) :: texts(:)
      character(:), allocatable :: text
      integer(int64) :: n, i, length
      integer(c_int) :: code, listing

      n = 0
      call check_choice(o, name, step)
      if (ok(o)) o = called(c_inquire_attribute(self%handle, c_text(name), chosen(step), code, n, listing))
      allocate (texts(merge(n, 0_int64, ok(o))))
      do i = 1, size(texts)
         length = 0
         do while (needs_room(o, text, length))
            o = called(c_read_attribute_string(self%handle, c_text(name), chosen(step), i - 1, text, len(text, int64), length))
         end do
         call move_alloc(text, texts(i)%text)
      end do
   end subroutine

   ! ---- Listing ----

   subroutine list(self, variables, attributes, stat, errmsg, step)
      class(sheaf_reader), intent(in) :: self
      type(sheaf_text), allocatable, intent(out), optional :: variables(:), attributes(:)
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      integer, intent(in), optional :: step
      type(outcome) :: o
      type(output_info) :: info

      call check_choice(o, "list", step)
      if (present(step) .and. present(variables)) call refuse(o, "list", "a step applies only to attributes")
      if (ok(o) .and. present(variables)) then
         o = called(c_inquire_output(self%handle, info))
         if (ok(o)) call list_names(o, self, info%variables, variables)
      end if
      if (ok(o) .and. present(attributes)) then
         o = called(c_count_attributes(self%handle, chosen(step), info%attributes))
         if (ok(o)) call list_names(o, self, info%attributes, attributes, chosen(step))
      end if
      call report(o, stat, errmsg)
   end subroutine

   ! Lists the variables or, if attributes_step is given, the attributes in that step.
   subroutine list_names(o, self, n, names, attributes_step)
      type(outcome), intent(inout) :: o
      class(sheaf_reader), intent(in) :: self
      integer(int64), intent(in) :: n
      type(sheaf_text), allocatable, intent(out) :: names(:)
      integer(int64), intent(in), optional :: attributes_step
      character(:), allocatable :: text
      integer(int64) :: i, length

      allocate (names(n))
      do i = 1, n
         length = 0
         do while (needs_room(o, text, length))
            if (present(attributes_step)) then
               o = called(c_attribute_name(self%handle, attributes_step, i - 1, text, len(text, int64), length))
            else
               o = called(c_variable_name(self%handle, i - 1, text, len(text, int64), length))
            end if
         end do
         call move_alloc(text, names(i)%text)
      end do
   end subroutine

   subroutine inquire_variable(self, name, step, block, shape, start, type, form, steps, blocks, stat, errmsg, constant)
      class(sheaf_reader), intent(in) :: self
      character(*), intent(in) :: name
      integer, intent(in), optional :: step, block
      integer(int64), allocatable, intent(out), optional :: shape(:), start(:)
      integer, intent(out), optional :: type, form, blocks
      integer, allocatable, intent(out), optional :: steps(:)
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      logical, intent(out), optional :: constant
      type(outcome) :: o
      type(variable_info) :: info
      integer(int64), allocatable :: whole(:), corner(:), numbers(:)
      integer(c_int) :: flag
      integer(int64) :: n

      call locate(o, self, name, step, block, info, whole, corner)
      if (ok(o)) then
         if (present(shape)) shape = whole
         if (present(start)) start = corner
         if (present(type)) type = info%code
         if (present(form)) form = info%form
      end if
      if (ok(o) .and. present(blocks)) then
         o = called(c_count_blocks(self%handle, c_text(name), chosen(step), n))
         if (ok(o)) blocks = int(n)
      end if
      if (ok(o) .and. present(steps)) then
         allocate (numbers(info%steps))
         o = called(c_variable_steps(self%handle, c_text(name), numbers, info%steps, n))
         if (ok(o)) steps = int(numbers)
      end if
      if (ok(o) .and. present(constant)) then
         o = called(c_is_constant(self%handle, c_text(name), flag))
         if (ok(o)) constant = flag /= 0
      end if
      call report(o, stat, errmsg)
   end subroutine

   subroutine inquire_attribute(self, name, type, size, stat, errmsg, step, is_list)
      class(sheaf_reader), intent(in) :: self
      character(*), intent(in) :: name
      integer, intent(out), optional :: type, size
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      integer, intent(in), optional :: step
      logical, intent(out), optional :: is_list
      type(outcome) :: o
      integer(c_int) :: code, listing
      integer(int64) :: n

      call check_choice(o, name, step)
      if (ok(o)) o = called(c_inquire_attribute(self%handle, c_text(name), chosen(step), code, n, listing))
      if (ok(o) .and. present(is_list)) is_list = listing /= 0
      if (ok(o) .and. present(type)) type = code
      if (ok(o) .and. present(size)) size = int(n)
      call report(o, stat, errmsg)
   end subroutine

   ! ---- Failures ----

   pure logical function ok(o)
      type(outcome), intent(in) :: o

      ok = o%status == sheaf_ok
   end function

   ! The library's message lasts only until the next failure, so it is taken at once.
   type(outcome) function called(status) result(o)
      integer(c_int), intent(in) :: status
      character(kind=c_char), pointer :: letters(:)
      type(c_ptr) :: message

      o%status = status
      if (ok(o)) return
      message = c_error_message()
      call c_f_pointer(message, letters, [c_strlen(message)])
      o%message = transfer(letters, repeat(" ", size(letters)))
   end function

   ! The first failure is the one that is reported.
   subroutine refuse(o, name, why)
      type(outcome), intent(inout) :: o
      character(*), intent(in) :: name, why

      if (.not. ok(o)) return
      o%status = sheaf_bad_argument
      o%message = trim(name)//": "//why
   end subroutine

   subroutine report(o, stat, errmsg)
      type(outcome), intent(in) :: o
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      character(:), allocatable :: last_words

      if (present(stat)) stat = o%status
      if (ok(o)) return
      if (present(errmsg)) errmsg = o%message
      if (present(stat)) return
      last_words = "sheaf: "//o%message
      error stop last_words
   end subroutine

   ! ---- Between Fortran's values and C's ----

   pure function c_text(text)
      character(*), intent(in) :: text
      character(len_trim(text) + 1, c_char) :: c_text

      c_text = text
      c_text(len(c_text):) = c_null_char
   end function

   ! Drives a call that gives text as snprintf does: true while it must be made, with a buffer of the length
   ! that it last gave. The buffer starts unallocated, and ends as the text, which is empty after a failure.
   logical function needs_room(o, buffer, length)
      type(outcome), intent(in) :: o
      character(:), allocatable, intent(inout) :: buffer
      integer(int64), intent(in) :: length

      needs_room = ok(o)
      if (.not. ok(o)) then
         buffer = ""
      else if (.not. allocated(buffer)) then
         buffer = repeat(" ", 256)
      else if (length >= len(buffer, int64)) then
         buffer = repeat(" ", length + 1)
      else
         buffer = buffer(:length)
         needs_room = .false.
      end if
   end function

   ! The standard gives an empty array no address.
   type(c_ptr) function address(data)
      type(*), intent(in), target :: data(..)

      address = c_null_ptr
      if (size(data, kind=int64) > 0) address = c_loc(data)
   end function

   ! Gives the shape of data, with further axes of length 1 if memory has room for more.
   subroutine measure(o, name, data, memory)
      type(outcome), intent(inout) :: o
      character(*), intent(in) :: name
      type(*), intent(in) :: data(..)
      integer(int64), intent(out) :: memory(:)
      integer :: d

      memory = 1
      do d = 1, rank(data)
         memory(d) = size(data, d, int64)
      end do
      if (any(memory < 0)) call refuse(o, name, "an assumed-size array has no shape: pass a section of it")
   end subroutine

   ! Checks that an array of shape memory has so many cells after its first ghost cells.
   subroutine check_inside(o, name, memory, ghosts, cells)
      type(outcome), intent(inout) :: o
      character(*), intent(in) :: name
      integer(int64), intent(in) :: memory(:), ghosts(:), cells(:)

      if (any(cells < 0 .or. cells > memory - ghosts)) then
         call refuse(o, name, "an array of shape "//listed(memory)//" has no "//listed(cells)//" cells from "// &
                     listed(ghosts + 1)//", after its "//listed(ghosts)//" ghost cells")
      end if
   end subroutine

   ! Checks a list that has a number for each axis. If it is absent, numbers stays unallocated.
   subroutine take(o, name, what, given, axes, least, numbers)
      type(outcome), intent(inout) :: o
      character(*), intent(in) :: name, what
      INDICES, intent(in), optional :: given(..)
      integer, intent(in) :: axes, least
      integer(int64), allocatable, intent(out) :: numbers(:)

      if (.not. present(given)) return
      allocate (numbers(axes))
      call take_into(o, name, what, given, least, numbers)
   end subroutine

   ! The same for a list that is present. numbers has room for one on each axis.
   subroutine take_into(o, name, what, given, least, numbers)
      type(outcome), intent(inout) :: o
      character(*), intent(in) :: name, what
      INDICES, intent(in) :: given(..)
      integer, intent(in) :: least
      integer(int64), intent(out) :: numbers(:)
      integer(int64), allocatable :: all_given(:)
      integer :: length

      call widen(given, numbers, length)
      if (length < 0) then
         call refuse(o, name, what//" must be a list of integers of 32 or 64 bits")
      else if (length /= size(numbers)) then
         allocate (all_given(length))
         call widen(given, all_given, length)
         call refuse(o, name, what//" is "//listed(all_given)//", but the number of axes is "//decimal(size(numbers, kind=int64)))
      else if (any(numbers < least)) then
         call refuse(o, name, what//" is "//listed(numbers)//", but must be at least "//decimal(int(least, int64)))
      end if
   end subroutine

   ! Gives the length of a list of integers of 32 or 64 bits, or -1 for anything else. If numbers has
   ! that length, it gets the integers.
   subroutine widen(given, numbers, length)
      INDICES, intent(in) :: given(..)
      integer(int64), intent(out) :: numbers(:)
      integer, intent(out) :: length
#ifdef __GFORTRAN__
      type(list_descriptor) :: list
      type(c_ptr) :: at
      integer(int32), pointer :: narrow
      integer(int64), pointer :: wide
      integer :: i

      length = -1
      if (rank(given) /= 1) return
      at = c_copy_descriptor(list, given, c_sizeof(list))
      if (all(list%type /= [cfi_type_int32, cfi_type_int64]) .or. list%extent < 0) return
      length = int(list%extent)
      if (length /= size(numbers)) return
      do i = 1, size(numbers)
         at = transfer(list%base_addr + (i - 1)*list%sm, at)
         if (list%type == cfi_type_int32) then
            call c_f_pointer(at, narrow)
            numbers(i) = narrow
         else
            call c_f_pointer(at, wide)
            numbers(i) = wide
         end if
      end do
#else

      length = -1
      select rank (given)
      rank (1)
         select type (given)
         type is (integer(int32))
            length = size(given)
            if (length == size(numbers)) numbers = int(given, int64)
         type is (integer(int64))
            length = size(given)
            if (length == size(numbers)) numbers = given
         end select
      end select
#endif
   end subroutine

   pure function reversed(numbers)
      integer(int64), intent(in) :: numbers(:)
      integer(int64) :: reversed(size(numbers))

      reversed = numbers(size(numbers):1:-1)
   end function

   pure function decimal(number) result(text)
      integer(int64), intent(in) :: number
      character(:), allocatable :: text
      character(20) :: digits

      write (digits, "(i0)") number
      text = trim(digits)
   end function

   pure function listed(numbers) result(text)
      integer(int64), intent(in) :: numbers(:)
      character(:), allocatable :: text
      character(22*size(numbers) + 1) :: digits

      write (digits, "(*(i0, :, ', '))") numbers
      text = "("//trim(digits)//")"
   end function
end module
