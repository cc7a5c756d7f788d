! What the compiler hands over as a temporary must be written right, and what it need not copy must not be copied.
program arrays
   use checks
   use sheaf
   implicit none
   type :: particle
      integer :: id, charge
   end type
   type(sheaf_writer) :: w
   type(sheaf_reader) :: r
   integer :: n

   call one_copy()
   call w%open("copies.bp")
   call copies()
   call w%close()
   ! On either side of the size at which a block is written at once.
   do n = 6, 606, 600
      call temporaries(n)
   end do
contains
   ! The section has 32 MiB. This comes first, and stays below the peak from which the next test measures.
   subroutine one_copy()
      integer, allocatable :: big(:, :)
      integer :: before

      allocate (big(2048, 4096), source=1)
      call w%open("once.bp")
      before = peak_kib()
      call w%begin_step_async()
      call w%put("section", big(2048:1:-1, :))
      big = 2
      call w%end_step_async()
      call w%close()
      call check(peak_kib() - before < 48*1024, "a section was copied twice")
      call r%open("once.bp")
      call r%read("section", big)
      call r%close()
      call check(all(big == 1), "a section in a pending step")
   end subroutine

   subroutine copies()
      integer, allocatable, target :: big(:, :)
      integer, pointer :: view(:, :)
      integer :: before

      allocate (big(4096, 4096), source=1)
      view => big
      before = peak_kib()
      call w%begin_step()
      call w%put("whole", big(:, 2:))
      call w%put("pointer", view)
      call pass_on(big)
      call w%end_step()
      call check(peak_kib() - before < 48*1024, "a contiguous array was copied")
      call r%open("copies.bp")
      big = 0
      call r%read("whole", big, start=[1, 1], ghosts=[1, 1])
      call r%close()
      call check(sum(big) == 4094**2 .and. peak_kib() - before < 48*1024, "an array with ghost cells was copied")
   end subroutine

   subroutine pass_on(dummy)
      integer, intent(in) :: dummy(:, :)

      call w%put("dummy", dummy)
   end subroutine

   subroutine pass_on_any_rank(dummy)
      integer, intent(in) :: dummy(..)

      call w%put("any rank", dummy)
   end subroutine

   integer function peak_kib()
      character(80) :: line
      integer :: unit

      open (newunit=unit, file="/proc/self/status", action="read")
      line = ""
      do while (line(:6) /= "VmHWM:")
         read (unit, "(a)") line
      end do
      close (unit)
      read (line(8:), *) peak_kib
   end function

   subroutine temporaries(n)
      integer, intent(in) :: n
      integer, allocatable, target :: a(:, :), b(:, :)
      type(particle), allocatable, target :: p(:)
      integer, pointer :: ids(:)
      integer :: box(2, 2), deep(2, 1, 1, 1, 1, 1, 1, 1, 2), i

      allocate (a(n, n), b(n, n), p(n))
      a = reshape([(i, i=1, n*n)], [n, n])
      b = a
      p = [(particle(i, -i), i=1, n)]
      ids => p%id
      box = reshape([n, 1, n, 1], [2, 2])
      deep = reshape([1, 2, 3, 4], shape(deep))
      call w%open("arrays.bp", sheaf_replace)
      call w%begin_step()
      call w%put("expression", 2*b, shape=box(1, :), start=box(2, :))
      call w%put("transpose", transpose(b))
      call w%put("backwards", b(n:1:-1, :))
      call w%put("component", p%charge)
      call w%put("pointer", ids)
      call w%put("reused", b)
      call w%put("counted", b, [n, n], [1, 1], count=p(:2)%id)
      call w%put("deep", deep)
      call w%put("deep section", deep(2:1:-1, :, :, :, :, :, :, :, :))
      call w%put("ghosts", b(n:1:-1, ::2), ghosts=[2, 1])
      call pass_on(b(::2, :))
      call pass_on_any_rank(b(::2, :))
      b = 0
      call w%end_step()
      call w%close()

      call r%open("arrays.bp")
      call r%read("expression", b, start=box(2, :))
      call check(all(b == 2*a), "expression")
      call r%read("transpose", b)
      call check(all(b == transpose(a)), "transpose")
      call r%read("backwards", b(n:1:-1, :))
      call check(all(b == a), "backwards")
      call r%read("dummy", b(:n/2, :))
      call check(all(b(:n/2, :) == a(::2, :)), "a section passed on")
      call r%read("any rank", b(n/2 + 1:, :))
      call check(all(b(n/2 + 1:, :) == a(::2, :)), "a section of any rank passed on")
      call r%read("reused", b)
      call check(all(b == a), "reused")
      call r%read("component", p%id)
      call r%read("pointer", p%charge)
      call check(all(p%id == -a(:, 1)) .and. all(p%charge == a(:, 1)), "components")
      call r%read("pointer", ids)
      call check(all(p%id == a(:, 1)) .and. all(p%charge == a(:, 1)), "into a pointer")
      call r%read("counted", box, start=[1, 1])
      call check(all([box] == [1, 0, n + 1, 0]), "a component as a list of indices")
      call r%read("ghosts", b(:n - 4, :n/2 - 2))
      call check(all(b(:n - 4, :n/2 - 2) == a(n - 2:3:-1, 3:n - 3:2)), "a section with ghost cells")
      call r%read("deep section", box)
      call check(all([box] == [2, 1, 4, 3]), "a section of nine axes")
      call r%read("deep", box)
      call check(all([box] == [1, 2, 3, 4]), "nine axes")
      call r%close()
   end subroutine
end program
