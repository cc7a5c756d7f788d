! The writing of sheaf.c, through the Fortran module. The lists arrive in C's order of axes.
module fortran_peer
   use, intrinsic :: iso_c_binding
   use sheaf
   implicit none
   type(sheaf_writer) :: w
   character(3), allocatable :: names(:)
contains
   subroutine fortran_open(path, length, vars) bind(c)
      integer(c_int), value :: length, vars
      character(kind=c_char), intent(in) :: path(length)
      integer :: v

      if (.not. allocated(names)) allocate (names(vars))
      write (names, "('v', i2.2)") (v, v=0, vars - 1)
      call w%open(transfer(path, repeat(" ", length)))
   end subroutine

   subroutine fortran_step(data, vars, shape, start, memory, ghosts, async) bind(c)
      integer(c_int), value :: vars, async
      integer(c_int64_t), intent(in) :: shape(3), start(3), memory(3), ghosts(3)
      real(c_double), intent(in) :: data(memory(3), memory(2), memory(1), vars)
      integer(c_int64_t) :: whole(3), first(3)
      integer :: v

      whole = shape(3:1:-1)
      first = start(3:1:-1) + 1
      if (async /= 0) call w%begin_step_async()
      if (async == 0) call w%begin_step()
      do v = 1, vars
         if (ghosts(1) > 0) then
            call w%put(names(v), data(:, :, :, v), whole, first, ghosts=ghosts)
         else
            call w%put(names(v), data(:, :, :, v), whole, first)
         end if
      end do
      if (async /= 0) call w%end_step_async()
      if (async == 0) call w%end_step()
   end subroutine

   subroutine fortran_close() bind(c)
      call w%close()
   end subroutine
end module
