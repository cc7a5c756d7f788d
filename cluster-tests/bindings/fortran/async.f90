! Steps that are ended without waiting. The last is still pending when the program ends.
program async
   use checks
   use sheaf
   implicit none
   integer, parameter :: n = 50000
   type(sheaf_writer) :: w
   type(sheaf_reader) :: r
   type(sheaf_pending_step) :: p
   integer, allocatable :: a(:)
   integer :: step

   allocate (a(n))
   call w%open("out.bp", buffer="lots", stat=stat, errmsg=errmsg)
   call failed(sheaf_bad_argument, "a size such as")
   call w%open("out.bp", buffer="1MiB")
   do step = 0, 9
      call w%begin_step_async()
      a = step
      call w%put("a", a, [n], [1])
      a = -step
      call w%put("b", a + 1, [n], [1])
      call w%end_step_async(p)
   end do
   call check(w%steps() == 10, "pending steps count")
   call p%wait(timeout=100.0)
   call check(p%done(), "a step is done after its wait")

   call overlap()
   call w%end_step_async(p)
   do step = 1, 2
      call p%wait(stat=stat, errmsg=errmsg)
      call failed(sheaf_refused, "overlap")
   end do
   call w%wait()
   call overlap()
   call w%end_step_async()
   call w%wait(stat=stat, errmsg=errmsg)
   call failed(sheaf_refused, "overlap")
   call w%close()

   call r%open("out.bp")
   call check(r%steps() == 10, "refused steps do not count")
   do step = 0, 9
      call r%read("a", a, step=step)
      call check(all(a == step), "an array is copied by its put")
      call r%read("b", a, step=step)
      call check(all(a == 1 - step), "so is a temporary")
   end do

   call w%open("unclosed.bp")
   call w%begin_step_async()
   call w%put("n", 4711)
   call w%end_step_async()
contains
   subroutine overlap()
      call w%begin_step_async()
      call w%put("a", a, [n], [1])
      call w%put("a", a, [n], [1])
   end subroutine
end program
