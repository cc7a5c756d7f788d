! Writes out.bp through ADIOS2's Fortran interface, and reads it back.
program tour
  use adios2
  implicit none
#if ADIOS2_USE_MPI
  include 'mpif.h'
#endif
  type(adios2_adios) :: adios
  type(adios2_io) :: io, input
  type(adios2_engine) :: engine
  type(adios2_variable) :: field, plain, time, text
  type(adios2_attribute) :: attribute
  integer :: rank = 0, ranks = 1, step, i, status
  integer(8) :: start(2), count(2) = [3, 2]
  real(8) :: ghosted(6, 4)
  integer :: cells(3, 2), back(3, 2)

#if ADIOS2_USE_MPI
  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, status)
  call adios2_init(adios, MPI_COMM_WORLD, status)
#else
  call adios2_init(adios, status)
#endif
  call adios2_declare_io(io, adios, 'out', status)
  start = [3 * rank, 0]
  call adios2_define_variable(field, io, 'T', adios2_type_dp, 2, [3_8 * ranks, 2_8], start, count, adios2_constant_dims, status)
  call adios2_define_variable(plain, io, 'N', adios2_type_integer4, 2, [3_8 * ranks, 2_8], start, count, adios2_constant_dims, status)
  call adios2_define_variable(time, io, 'time', adios2_type_real, status)
  call adios2_define_variable(text, io, 'text', adios2_type_string, status)
  call adios2_define_attribute(attribute, io, 'spacing', [0.5_8, 0.25_8], 2, status)
  call adios2_set_memory_selection(field, 2, [2_8, 1_8], [6_8, 4_8], status)

  call adios2_open(engine, io, 'out.bp', adios2_mode_write, status)
  do step = 1, 3
    ghosted = reshape([(i + 100 * step + rank, i = 1, 24)], [6, 4])
    cells = reshape([(i + 10 * step + rank, i = 1, 6)], [3, 2])
    call adios2_begin_step(engine, status)
    call adios2_put(engine, field, ghosted, status)
    call adios2_put(engine, plain, cells, adios2_mode_sync, status)
    call adios2_put(engine, time, 0.5 * step, status)
    call adios2_put(engine, text, 'some text', status)
    call adios2_end_step(engine, status)
    if (status /= 0) error stop 'a step failed'
  end do
  call adios2_close(engine, status)

  call adios2_declare_io(input, adios, 'in', status)
  call adios2_set_engine(input, 'BP5', status)
  call adios2_open(engine, input, 'out.bp', adios2_mode_readRandomAccess, status)
  call adios2_inquire_variable(plain, input, 'N', status)
  call adios2_set_selection(plain, 2, start, count, status)
  call adios2_set_step_selection(plain, 2_8, 1_8, status)
  call adios2_get(engine, plain, back, adios2_mode_sync, status)
  if (any(back /= cells)) error stop 'N reads back differently'
  call adios2_close(engine, status)
  call adios2_finalize(adios, status)
#if ADIOS2_USE_MPI
  call MPI_Finalize(status)
#endif
end program
