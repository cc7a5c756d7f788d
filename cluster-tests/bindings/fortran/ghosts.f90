! Two ranks read into arrays with ghost cells.
program ghosts
   use, intrinsic :: iso_fortran_env, only: int64
   use checks
   use sheaf
   implicit none
   type(sheaf_writer) :: w
   type(sheaf_reader) :: r
   integer(int64), allocatable :: start(:), count(:)
   integer, allocatable :: mine(:, :)
   integer :: a(4, 6), t(-1:6, 0:7), want(-1:6, 0:7), line(6), deep(6, 8, 1), i, j

   a = reshape([((10*i + j, i=1, 4), j=1, 6)], shape(a))
   call w%open("out.bp")
   call w%begin_step()
   call w%put("A", a(:, 3*w%rank() + 1:3*w%rank() + 3), shape=[4, 6], start=[1, 3*w%rank() + 1])
   call w%end_step()
   call w%close()

   call r%open_together("out.bp")
   call r%share([4, 6], start, count)
   allocate (mine(-1:count(1) + 2, 0:count(2) + 1), source=-1)
   call r%read("A", mine, start=start, ghosts=[2, 1])
   call check(all(mine(1:count(1), 1:count(2)) == a(start(1):start(1) + count(1) - 1, start(2):start(2) + count(2) - 1)), "a share")
   mine(1:count(1), 1:count(2)) = -1
   call check(all(mine == -1), "a share's ghost cells")

   t = -1
   want = -1
   call r%read("A", t(:2, :), start=[5, 1], ghosts=[2, 1])
   call check(all(t == want), "an empty share")
   call r%read("A", t, start=[2, 1], count=[2, 3], stride=[1, 2], ghosts=[2, 1])
   want(1:2, 1:3) = a(2:3, ::2)
   call check(all(t == want), "the first cells")
   call r%read("A", t, ghosts=[2, 1])
   want(1:4, 1:6) = a
   call check(all(t == want), "the whole array")
   line = -1
   call r%read("A", line, start=[1, 5], ghosts=[1, 0])
   call check(all(line == [-1, a(:, 5), -1]), "a column")

   call r%read("A", t, ghosts=[1, 1], stat=stat, errmsg=errmsg)
   call failed(sheaf_bad_argument, "has (6, 6) cells inside its ghost cells, not (4, 6)")
   call r%read("A", t, start=[1, 1], ghosts=[5, 1], stat=stat, errmsg=errmsg)
   call failed(sheaf_bad_argument, "an array of shape (8, 8) has no")
   call r%read("A", t, start=[2, 1], ghosts=[2, 1], stat=stat, errmsg=errmsg)
   call failed(sheaf_bad_argument, "its shape (4, 6) has no (4, 6) cells from (2, 1)")
   call r%read("A", t, ghosts=[2], stat=stat, errmsg=errmsg)
   call failed(sheaf_bad_argument, "the number of axes is 2")
   call r%read("A", deep, ghosts=[1, 1], stat=stat, errmsg=errmsg)
   call failed(sheaf_bad_argument, "more axes")
   call check(all(t == want), "an array after mistakes")
   call r%close()
end program
