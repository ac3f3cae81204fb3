# Script mode: joins the files of kernels/ into the source of each program, as C++ string literals.
# Variables: KERNELS (the folder), OUTPUT (the C++ file).
set(vector_files scalar vector)
set(setup_files scalar block csr split inspect factor diagonal dense isai tiles slices pack)
set(apply_files scalar slices row product substitution)

set(code "#include \"opencl/kernel.hpp\"\n\nconst char *gpupc::program_source(Program program) {\n  switch (program) {\n")
foreach(program vector setup apply)
  string(APPEND code "    case Program::${program}:\n      return\n")
  foreach(name IN LISTS ${program}_files)
    file(READ "${KERNELS}/${name}.cl" source)
    string(APPEND code "R\"kernel(#line 1 \"${name}.cl\"\n${source})kernel\"\n")
  endforeach()
  string(APPEND code ";\n")
endforeach()
file(WRITE "${OUTPUT}" "${code}  }\n  return nullptr;\n}\n")
