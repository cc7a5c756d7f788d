! The procedures that differ by element type. sheaf.F90 includes this once for each.

subroutine PUT(self, name, data, shape, start, count, ghosts, joined, stat, errmsg)
   class(sheaf_writer), intent(in) :: self
   character(*), intent(in) :: name
   ELEMENT, intent(in), target :: data(..)
   INDICES, intent(in), optional :: shape(..), start(..), count(..), ghosts(..)
   logical, intent(in), optional :: joined
   integer, intent(out), optional :: stat
   character(*), intent(inout), optional :: errmsg
   integer(int64) :: strides(max_axes)
   type(c_ptr) :: at
   integer :: d

   if (is_contiguous(data) .or. size(data, kind=int64) <= 0) then
      call report(put_cells(self, name, CODE, data, address(data), &
                            shape, start, count, ghosts, joined), stat, errmsg)
      return
   end if
   at = NEIGHBOUR(data, 0)
   strides = 0
   do d = 1, rank(data)
      if (size(data, d, int64) > 1) strides(d) = transfer(NEIGHBOUR(data, d), 0_c_intptr_t) - transfer(at, 0_c_intptr_t)
   end do
   call report(put_cells(self, name, CODE, data, at, &
                         shape, start, count, ghosts, joined, strides), stat, errmsg)
end subroutine

! Gives the address of the element that follows the first along an axis, or for axis 0 that of the first.
type(c_ptr) function NEIGHBOUR(data, axis) result(at)
   ELEMENT, intent(in), target :: data(..)
   integer, intent(in) :: axis
   integer :: i(0:15)

   i = 1
   i(axis) = 2
   at = c_null_ptr
   select rank (data)
   rank (1); at = c_loc(data(i(1)))
   rank (2); at = c_loc(data(i(1), i(2)))
   rank (3); at = c_loc(data(i(1), i(2), i(3)))
   rank (4); at = c_loc(data(i(1), i(2), i(3), i(4)))
   rank (5); at = c_loc(data(i(1), i(2), i(3), i(4), i(5)))
   rank (6); at = c_loc(data(i(1), i(2), i(3), i(4), i(5), i(6)))
   rank (7); at = c_loc(data(i(1), i(2), i(3), i(4), i(5), i(6), i(7)))
   rank (8); at = c_loc(data(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8)))
   rank (9); at = c_loc(data(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8), i(9)))
   rank (10); at = c_loc(data(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8), i(9), i(10)))
   rank (11); at = c_loc(data(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8), i(9), i(10), i(11)))
   rank (12); at = c_loc(data(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8), i(9), i(10), i(11), i(12)))
   rank (13); at = c_loc(data(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8), i(9), i(10), i(11), i(12), i(13)))
   rank (14); at = c_loc(data(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8), i(9), i(10), i(11), i(12), i(13), i(14)))
   rank (15); at = c_loc(data(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8), i(9), i(10), i(11), i(12), i(13), i(14), i(15)))
   end select
end function

subroutine SET_ATTRIBUTE(self, name, data, stat, errmsg)
   class(sheaf_writer), intent(in) :: self
   character(*), intent(in) :: name
   ELEMENT, intent(in), target :: data(..)
   integer, intent(out), optional :: stat
   character(*), intent(inout), optional :: errmsg
   ELEMENT, allocatable, target :: flat(:)
   type(c_ptr) :: at

   call GATHER(data, flat, at)
   if (rank(data) == 0) then
      call report(called(c_set_attribute(self%handle, c_text(name), CODE, at, 1_int64)), stat, errmsg)
   else
      call report(called(c_set_attribute_list(self%handle, c_text(name), CODE, at, &
                                              size(data, kind=int64))), stat, errmsg)
   end if
end subroutine

subroutine SET_FILL(self, name, data, stat, errmsg)
   class(sheaf_writer), intent(in) :: self
   character(*), intent(in) :: name
   ELEMENT, intent(in), target :: data
   integer, intent(out), optional :: stat
   character(*), intent(inout), optional :: errmsg

   call report(called(c_set_fill(self%handle, c_text(name), CODE, c_loc(data))), stat, errmsg)
end subroutine

subroutine GET(self, name, data, start, count, stride, step, block, stat, errmsg, ghosts)
   class(sheaf_reader), intent(in) :: self
   character(*), intent(in) :: name
   ELEMENT, intent(inout), target :: data(..)
   INDICES, intent(in), optional :: start(..), count(..), stride(..), ghosts(..)
   integer, intent(in), optional :: step, block
   integer, intent(out), optional :: stat
   character(*), intent(inout), optional :: errmsg
   ELEMENT, allocatable, target :: flat(:)
   type(c_ptr) :: at

   call GATHER(data, flat, at)
   call report(read_cells(self, name, CODE, data, at, start, count, stride, ghosts, step, block), &
               stat, errmsg)
   if (allocated(flat)) call SCATTER(flat, data)
end subroutine

subroutine GET_ATTRIBUTE(self, name, data, stat, errmsg, step)
   class(sheaf_reader), intent(in) :: self
   character(*), intent(in) :: name
   ELEMENT, intent(inout), target :: data(..)
   integer, intent(out), optional :: stat
   character(*), intent(inout), optional :: errmsg
   integer, intent(in), optional :: step
   ELEMENT, allocatable, target :: flat(:)
   type(c_ptr) :: at
   type(outcome) :: o

   call GATHER(data, flat, at)
   call check_choice(o, name, step)
   if (ok(o)) o = called(c_read_attribute(self%handle, c_text(name), chosen(step), CODE, at, &
                                          size(data, kind=int64)))
   call report(o, stat, errmsg)
   if (allocated(flat)) call SCATTER(flat, data)
end subroutine

! Gives the address of the elements in order: their own, or for a section with gaps that of a copy in flat.
! The attribute contiguous would be shorter, but gfortran then copies pointers and dummies that have no gaps.
subroutine GATHER(data, flat, at)
   ELEMENT, intent(in), target :: data(..)
   ELEMENT, allocatable, intent(out), target :: flat(:)
   type(c_ptr), intent(out) :: at

   if (is_contiguous(data) .or. size(data, kind=int64) <= 0) then
      at = address(data)
      return
   end if
   select rank (data)
   rank (1); flat = pack(data, .true.)
   rank (2); flat = pack(data, .true.)
   rank (3); flat = pack(data, .true.)
   rank (4); flat = pack(data, .true.)
   rank (5); flat = pack(data, .true.)
   rank (6); flat = pack(data, .true.)
   rank (7); flat = pack(data, .true.)
   rank (8); flat = pack(data, .true.)
   rank (9); flat = pack(data, .true.)
   rank (10); flat = pack(data, .true.)
   rank (11); flat = pack(data, .true.)
   rank (12); flat = pack(data, .true.)
   rank (13); flat = pack(data, .true.)
   rank (14); flat = pack(data, .true.)
   rank (15); flat = pack(data, .true.)
   end select
   at = c_loc(flat)
end subroutine

subroutine SCATTER(flat, data)
   ELEMENT, intent(in) :: flat(:)
   ELEMENT, intent(inout) :: data(..)

   select rank (data)
   rank (1); data = reshape(flat, shape(data, int64))
   rank (2); data = reshape(flat, shape(data, int64))
   rank (3); data = reshape(flat, shape(data, int64))
   rank (4); data = reshape(flat, shape(data, int64))
   rank (5); data = reshape(flat, shape(data, int64))
   rank (6); data = reshape(flat, shape(data, int64))
   rank (7); data = reshape(flat, shape(data, int64))
   rank (8); data = reshape(flat, shape(data, int64))
   rank (9); data = reshape(flat, shape(data, int64))
   rank (10); data = reshape(flat, shape(data, int64))
   rank (11); data = reshape(flat, shape(data, int64))
   rank (12); data = reshape(flat, shape(data, int64))
   rank (13); data = reshape(flat, shape(data, int64))
   rank (14); data = reshape(flat, shape(data, int64))
   rank (15); data = reshape(flat, shape(data, int64))
   end select
end subroutine

#undef ELEMENT
#undef CODE
#undef PUT
#undef SET_ATTRIBUTE
#undef SET_FILL
#undef GET
#undef GET_ATTRIBUTE
#undef NEIGHBOUR
#undef GATHER
#undef SCATTER
