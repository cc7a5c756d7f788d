! Names stay as given, attributes have a value in each step, and both hold for ADIOS2's BP5 too.
program attributes
   use, intrinsic :: iso_fortran_env, only: real64
   use checks
   use sheaf
   implicit none
   type(sheaf_writer) :: w
   type(sheaf_reader) :: r
   type(sheaf_text), allocatable :: variables(:), names(:)
   character(:), allocatable :: text
   character(4096) :: samples
   real(real64) :: grid(4, 2), ramp(0:604)
   integer :: step, n
   logical :: is_list, constant

   call w%open("out.bp", exact_names=.true.)
   do step = 0, 1
      call w%begin_step()
      call w%put("/n", step)
      call w%set_attribute("/n/count", step)
      if (step == 1) call w%set_attribute("list", [5])
      if (step == 1) call w%set_attribute("/list", ["one"])
      call w%end_step()
   end do
   call w%close()

   call r%open("out.bp")
   call r%list(variables, names)
   call check(variables(1)%text == "/n" .and. size(names) == 3, "all names")
   call r%list(attributes=names, step=0)
   call check(size(names) == 1 .and. names(1)%text == "/n/count", "the names of a step")
   call r%read_attribute("n/count", n, step=0)
   call check(n == 0, "the value of a step")
   call r%read_attribute("n/count", n)
   call check(n == 1, "the last value")
   call r%inquire_attribute("n/count", is_list=is_list)
   call check(.not. is_list, "a number")
   call r%inquire_attribute("list", size=n, step=1, is_list=is_list)
   call check(is_list .and. n == 1, "a list of one")
   call r%read_attribute("list", n)
   call check(n == 5, "a list of one into a scalar")
   call r%read_attribute("/list", names, step=1)
   call check(names(1)%text == "one", "a list of one string")
   call r%read_attribute("/list", text, step=0, stat=stat, errmsg=errmsg)
   call failed(sheaf_not_found, "step 0")
   call r%read_attribute("list", n, step=-1, stat=stat, errmsg=errmsg)
   call failed(sheaf_bad_argument, "count from 0")
   call r%list(variables, step=0, stat=stat, errmsg=errmsg)
   call failed(sheaf_bad_argument, "only to attributes")
   call r%close()

   call w%open("constants.bp")
   call w%set_attribute("initial/constant", .false.)
   do step = 0, 1
      call w%begin_step()
      if (step == 0) call w%put("mesh", 7)
      if (step == 0) call w%put("initial", 8)
      call w%end_step()
   end do
   call w%close()
   call r%open("constants.bp")
   call r%inquire("mesh", constant=constant)
   call r%read("mesh", n, step=1)
   call check(constant .and. n == 7, "a constant")
   call r%inquire("initial", constant=constant)
   call check(.not. constant, "a denied constant")
   call r%close()

   call get_command_argument(1, samples)
   call r%open(trim(samples)//"/adios2_bp5.bp")
   call r%read("grid", grid, step=2)
   call r%read_attribute("phase", text, step=1)
   call check(nint(grid(4, 2)) == 207 .and. text == "from step 0", "BP5")
   call r%close()
   call r%open(trim(samples)//"/adios2_bp5_odd.bp")
   ramp = -1
   call r%read("zfp", ramp, ghosts=[1])
   call check(all(abs(ramp - [-4, (n, n=0, 602), -4]/4.0) <= 0.1), "zfp")
   call r%close()
end program
