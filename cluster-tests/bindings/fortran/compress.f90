! Of two arrays, one is compressed by the option and the other not at all.
program compress
   use checks
   use sheaf
   implicit none
   integer, parameter :: n = 250000
   type(sheaf_writer) :: w
   type(sheaf_reader) :: r
   integer, allocatable :: a(:), got(:)
   integer :: i, bytes

   allocate (a(n), got(n))
   do i = 1, n
      a(i) = i
   end do
   call w%open("out.bp", files=1, compression=3)
   call w%set_compression("plain", 10, stat, errmsg)
   call failed(sheaf_bad_argument, "level")
   call w%set_compression("plain", 1, stat, errmsg, tolerance=-0.5)
   call failed(sheaf_bad_argument, "not -0.5")
   call w%set_compression("plain", 1, stat, errmsg, tolerance=1d-3, digits=4)
   call failed(sheaf_bad_argument, "not both")
   call w%set_compression("packed", 3, digits=1) ! integers stay exact
   call w%set_compression("plain", 0)
   call w%begin_step()
   call w%put("packed", a, [n], [1])
   call w%put("plain", a, [n], [1])
   call w%end_step()
   call w%close()

   inquire (file="out.bp", size=bytes)
   call check(bytes > 4*n .and. bytes < 6*n, "just one array is compressed")
   call r%open("out.bp")
   call r%read("packed", got)
   call check(all(got == a), "it reads back")
end program
