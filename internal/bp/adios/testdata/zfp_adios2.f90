! Writes adios2_zfp_fortran.bp. See README.md.
program zfp_fortran
  use adios2
  implicit none
  type(adios2_adios) :: adios
  type(adios2_io) :: io
  type(adios2_operator) :: zfp
  type(adios2_variable) :: variable
  type(adios2_engine) :: engine
  integer(8), parameter :: n(3) = [5, 6, 9]
  integer :: i, err
  real(8) :: cells(5, 6, 9)

  cells = reshape([(100*sin(i/7d0), i=0, size(cells) - 1)], shape(cells))
  call adios2_init(adios, err)
  call adios2_declare_io(io, adios, "io", err)
  call adios2_define_operator(zfp, adios, "zfp", "zfp", err)
  call adios2_define_variable(variable, io, "fortran", adios2_type_dp, 3, n, 0*n, n, .true., err)
  call adios2_add_operation(i, variable, zfp, "rate", "12", err)
  call adios2_open(engine, io, "adios2_zfp_fortran.bp", adios2_mode_write, err)
  call adios2_put(engine, variable, cells, err)
  call adios2_close(engine, err)
  call adios2_finalize(adios, err)
end program
