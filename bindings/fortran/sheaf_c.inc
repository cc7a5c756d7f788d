! What the module uses of sheaf.h. An absent list of numbers reaches C as a null pointer.

integer(c_int), parameter :: flag_column_major = 1, flag_joined = 2, flag_now = 4, max_axes = 32
integer(c_int64_t), parameter :: unchosen = -1

type, bind(c) :: output_info
   integer(c_int64_t) :: steps, variables, attributes
   integer(c_int32_t) :: finished, checksummed
end type

! A sheaf_value has the size and alignment of two 64-bit integers.
type, bind(c) :: variable_info
   integer(c_int32_t) :: code, form, axes, column_major, has_nan, has_range
   integer(c_int64_t) :: steps, min(2), max(2), fill(2)
end type

type, bind(c) :: block_info
   integer(c_int32_t) :: rank, has_nan, has_range, axes
   integer(c_int64_t) :: start(max_axes), count(max_axes), min(2), max(2)
end type

#ifdef __GFORTRAN__
! CFI_cdesc_t for an array of one axis, and two of its type codes, as in gfortran's ISO_Fortran_binding.h.
type, bind(c) :: list_descriptor
   integer(c_intptr_t) :: base_addr
   integer(c_size_t) :: elem_len
   integer(c_int) :: version
   integer(c_int8_t) :: rank, attribute
   integer(c_int16_t) :: type
   integer(c_ptrdiff_t) :: lower_bound, extent, sm
end type
integer, parameter :: cfi_type_int32 = 1 + 4*256, cfi_type_int64 = 1 + 8*256
#endif

interface
   integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
   end function
#ifdef __GFORTRAN__
   ! C gets the address of the array's descriptor, so this copies the descriptor.
   type(c_ptr) function c_copy_descriptor(descriptor, array, bytes) bind(c, name="memmove")
      import
      type(list_descriptor), intent(out) :: descriptor
      type(*), intent(in) :: array(..)
      integer(c_size_t), value :: bytes
   end function
#endif
   type(c_ptr) function c_error_message() bind(c, name="sheaf_error_message")
      import
   end function
   integer(c_int) function c_close(handle) bind(c, name="sheaf_close")
      import
      integer(c_int64_t), value :: handle
   end function
   integer(c_int) function c_options(handle) bind(c, name="sheaf_options")
      import
      integer(c_int64_t), intent(out) :: handle
   end function
   integer(c_int) function c_set_option(handle, name, text) bind(c, name="sheaf_set_option")
      import
      integer(c_int64_t), value :: handle
      character(kind=c_char), intent(in) :: name(*), text(*)
   end function
   integer(c_int) function c_decline_open(comm, why) bind(c, name="sheaf_decline_open")
      import
      type(sheaf_communicator), intent(in) :: comm
      character(kind=c_char), intent(in) :: why(*)
   end function
   integer(c_int) function c_open_writer_on(comm, path, mode, options, handle) bind(c, name="sheaf_open_writer_on")
      import
      type(sheaf_communicator), intent(in) :: comm
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int), value :: mode
      integer(c_int64_t), value :: options
      integer(c_int64_t), intent(out) :: handle
   end function
   integer(c_int) function c_open_reader_on(comm, path, options, handle) bind(c, name="sheaf_open_reader_on")
      import
      type(sheaf_communicator), intent(in) :: comm
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int64_t), value :: options
      integer(c_int64_t), intent(out) :: handle
   end function
   integer(c_int) function c_open_writer(path, mode, options, handle) bind(c, name="sheaf_open_writer")
      import
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int), value :: mode
      integer(c_int64_t), value :: options
      integer(c_int64_t), intent(out) :: handle
   end function
   integer(c_int) function c_place(handle, rank, size) bind(c, name="sheaf_place")
      import
      integer(c_int64_t), value :: handle
      integer(c_int), intent(out) :: rank, size
   end function
   integer(c_int) function c_steps(handle, steps) bind(c, name="sheaf_steps")
      import
      integer(c_int64_t), value :: handle
      integer(c_int64_t), intent(out) :: steps
   end function
   integer(c_int) function c_begin_step(handle) bind(c, name="sheaf_begin_step")
      import
      integer(c_int64_t), value :: handle
   end function
   integer(c_int) function c_end_step(handle) bind(c, name="sheaf_end_step")
      import
      integer(c_int64_t), value :: handle
   end function
   integer(c_int) function c_begin_step_async(handle) bind(c, name="sheaf_begin_step_async")
      import
      integer(c_int64_t), value :: handle
   end function
   integer(c_int) function c_end_step_async(handle, pending) bind(c, name="sheaf_end_step_async")
      import
      integer(c_int64_t), value :: handle
      integer(c_int64_t), intent(inout), optional :: pending
   end function
   integer(c_int) function c_wait(handle, seconds) bind(c, name="sheaf_wait")
      import
      integer(c_int64_t), value :: handle
      real(c_double), value :: seconds
   end function
   integer(c_int) function c_wait_step(handle, seconds) bind(c, name="sheaf_wait_step")
      import
      integer(c_int64_t), value :: handle
      real(c_double), value :: seconds
   end function
   integer(c_int) function c_step_done(handle, done) bind(c, name="sheaf_step_done")
      import
      integer(c_int64_t), value :: handle
      integer(c_int), intent(out) :: done
   end function
   integer(c_int) function c_put_inside(handle, name, code, data, axes, shape, start, count, memory, offset, flags) &
      bind(c, name="sheaf_put_inside")
      import
      integer(c_int64_t), value :: handle
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: code, axes, flags
      type(c_ptr), value :: data, shape, start
      integer(c_int64_t), intent(in) :: count(*)
      integer(c_int64_t), intent(in), optional :: memory(*), offset(*)
   end function
   integer(c_int) function c_put_strided(handle, name, code, data, axes, shape, start, count, strides, flags) &
      bind(c, name="sheaf_put_strided")
      import
      integer(c_int64_t), value :: handle
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: code, axes, flags
      type(c_ptr), value :: data, shape, start
      integer(c_int64_t), intent(in) :: count(*), strides(*)
   end function
   integer(c_int) function c_put_string(handle, name, text) bind(c, name="sheaf_put_string")
      import
      integer(c_int64_t), value :: handle
      character(kind=c_char), intent(in) :: name(*), text(*)
   end function
   integer(c_int) function c_set_attribute(handle, name, code, data, count) bind(c, name="sheaf_set_attribute")
      import
      integer(c_int64_t), value :: handle, count
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: code
      type(c_ptr), value :: data
   end function
   integer(c_int) function c_set_attribute_list(handle, name, code, data, count) bind(c, name="sheaf_set_attribute_list")
      import
      integer(c_int64_t), value :: handle, count
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: code
      type(c_ptr), value :: data
   end function
   integer(c_int) function c_set_fill(handle, name, code, data) bind(c, name="sheaf_set_fill")
      import
      integer(c_int64_t), value :: handle
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: code
      type(c_ptr), value :: data
   end function
   integer(c_int) function c_set_compression(handle, name, level) bind(c, name="sheaf_set_compression")
      import
      integer(c_int64_t), value :: handle
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: level
   end function
   integer(c_int) function c_set_lossy_compression(handle, name, level, tolerance, digits) &
      bind(c, name="sheaf_set_lossy_compression")
      import
      integer(c_int64_t), value :: handle
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: level, digits
      real(c_double), value :: tolerance
   end function
   integer(c_int) function c_abort(handle, why) bind(c, name="sheaf_abort")
      import
      integer(c_int64_t), value :: handle
      character(kind=c_char), intent(in) :: why(*)
   end function
   integer(c_int) function c_move(from, to, mode, options) bind(c, name="sheaf_move")
      import
      character(kind=c_char), intent(in) :: from(*), to(*)
      integer(c_int), value :: mode
      integer(c_int64_t), value :: options
   end function
   integer(c_int) function c_remove(path, options) bind(c, name="sheaf_remove")
      import
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int64_t), value :: options
   end function
   integer(c_int) function c_open_reader(path, handle) bind(c, name="sheaf_open_reader")
      import
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int64_t), intent(out) :: handle
   end function
   integer(c_int) function c_open_together(path, options, handle) bind(c, name="sheaf_open_together")
      import
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int64_t), value :: options
      integer(c_int64_t), intent(out) :: handle
   end function
   integer(c_int) function c_share(handle, axes, shape, start, count) bind(c, name="sheaf_share")
      import
      integer(c_int64_t), value :: handle
      integer(c_int), value :: axes
      integer(c_int64_t), intent(in) :: shape(*)
      integer(c_int64_t), intent(out) :: start(*), count(*)
   end function
   integer(c_int) function c_follow(path, handle) bind(c, name="sheaf_follow")
      import
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int64_t), intent(out) :: handle
   end function
   integer(c_int) function c_next_step(handle, seconds, step) bind(c, name="sheaf_next_step")
      import
      integer(c_int64_t), value :: handle
      real(c_double), value :: seconds
      integer(c_int64_t), intent(inout) :: step
   end function
   integer(c_int) function c_read(handle, name, step, block, axes, start, count, stride, code, data, elements) &
      bind(c, name="sheaf_read")
      import
      integer(c_int64_t), value :: handle, step, block, elements
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: axes, code
      integer(c_int64_t), intent(in), optional :: start(*), count(*), stride(*)
      type(c_ptr), value :: data
   end function
   integer(c_int) function c_read_inside(handle, name, step, block, axes, start, count, stride, code, data, memory, offset) &
      bind(c, name="sheaf_read_inside")
      import
      integer(c_int64_t), value :: handle, step, block
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: axes, code
      integer(c_int64_t), intent(in) :: start(*), count(*), stride(*), memory(*), offset(*)
      type(c_ptr), value :: data
   end function
   integer(c_int) function c_read_string(handle, name, step, block, buffer, capacity, length) &
      bind(c, name="sheaf_read_string")
      import
      integer(c_int64_t), value :: handle, step, block, capacity
      character(kind=c_char), intent(in) :: name(*)
      character(kind=c_char), intent(out) :: buffer(*)
      integer(c_int64_t), intent(out) :: length
   end function
   integer(c_int) function c_inquire_output(handle, info) bind(c, name="sheaf_inquire_output")
      import
      integer(c_int64_t), value :: handle
      type(output_info), intent(out) :: info
   end function
   integer(c_int) function c_variable_name(handle, index, buffer, capacity, length) bind(c, name="sheaf_variable_name")
      import
      integer(c_int64_t), value :: handle, index, capacity
      character(kind=c_char), intent(out) :: buffer(*)
      integer(c_int64_t), intent(out) :: length
   end function
   integer(c_int) function c_count_attributes(handle, step, count) bind(c, name="sheaf_count_attributes_at")
      import
      integer(c_int64_t), value :: handle, step
      integer(c_int64_t), intent(out) :: count
   end function
   integer(c_int) function c_attribute_name(handle, step, index, buffer, capacity, length) &
      bind(c, name="sheaf_attribute_name_at")
      import
      integer(c_int64_t), value :: handle, step, index, capacity
      character(kind=c_char), intent(out) :: buffer(*)
      integer(c_int64_t), intent(out) :: length
   end function
   integer(c_int) function c_inquire_variable(handle, name, info) bind(c, name="sheaf_inquire_variable")
      import
      integer(c_int64_t), value :: handle
      character(kind=c_char), intent(in) :: name(*)
      type(variable_info), intent(out) :: info
   end function
   integer(c_int) function c_is_constant(handle, name, constant) bind(c, name="sheaf_is_constant")
      import
      integer(c_int64_t), value :: handle
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), intent(out) :: constant
   end function
   integer(c_int) function c_variable_steps(handle, name, steps, capacity, count) bind(c, name="sheaf_variable_steps")
      import
      integer(c_int64_t), value :: handle, capacity
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), intent(out) :: steps(*), count
   end function
   integer(c_int) function c_shape(handle, name, step, axes, shape) bind(c, name="sheaf_shape")
      import
      integer(c_int64_t), value :: handle, step
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: axes
      integer(c_int64_t), intent(out) :: shape(*)
   end function
   integer(c_int) function c_count_blocks(handle, name, step, blocks) bind(c, name="sheaf_count_blocks")
      import
      integer(c_int64_t), value :: handle, step
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), intent(out) :: blocks
   end function
   integer(c_int) function c_inquire_block(handle, name, step, block, info) bind(c, name="sheaf_inquire_block")
      import
      integer(c_int64_t), value :: handle, step, block
      character(kind=c_char), intent(in) :: name(*)
      type(block_info), intent(out) :: info
   end function
   integer(c_int) function c_inquire_attribute(handle, name, step, code, count, is_list) &
      bind(c, name="sheaf_inquire_attribute_at")
      import
      integer(c_int64_t), value :: handle, step
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), intent(out) :: code, is_list
      integer(c_int64_t), intent(out) :: count
   end function
   integer(c_int) function c_read_attribute(handle, name, step, code, data, elements) bind(c, name="sheaf_read_attribute_at")
      import
      integer(c_int64_t), value :: handle, step, elements
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: code
      type(c_ptr), value :: data
   end function
   integer(c_int) function c_read_attribute_string(handle, name, step, index, buffer, capacity, length) &
      bind(c, name="sheaf_read_attribute_string_at")
      import
      integer(c_int64_t), value :: handle, step, index, capacity
      character(kind=c_char), intent(in) :: name(*)
      character(kind=c_char), intent(out) :: buffer(*)
      integer(c_int64_t), intent(out) :: length
   end function
end interface
