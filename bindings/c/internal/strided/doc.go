// Package strided packs arrays whose cells lie any distance apart, such as Fortran's sections
// and NumPy's views. It reads memory that is not Go's, by addresses that only the caller can check.
package strided
