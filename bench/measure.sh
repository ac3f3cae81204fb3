#!/usr/bin/env bash
# Prints one of the CSV files of docs/figures. Usage: measure.sh GPUPC_BENCH steps|large|irregular|one-thread|small|stokes|maxwell
set -euo pipefail
program=$1
launcher=()
bench() { "${launcher[@]}" "$program" -csv -problem "$1" -size "$2" -methods "$3" "${@:4}"; }

case $2 in
steps) # with the variant of cuSPARSE that is the fastest in `large`
  bench poisson,convection 160 "gpuamg;cusparse-multicolor" -steps
  bench elasticity 64 "gpuamg;cusparse-multicolor" -steps
  bench reservoir 100 "gpucpr;cusparse-bsr" -steps
  ;;
large)
  bench poisson,convection 160 "gpuamg;gpuisai;gpuilu;gpujacobi;cusparse;cusparse-multicolor"
  bench elasticity 64 "gpuamg;gpuisai;gpuilu;gpujacobi;cusparse-bsr;cusparse-multicolor"
  bench reservoir 100 "gpucpr;gpuamg;gpuisai;gpuilu;cusparse-bsr;cusparse-multicolor"
  bench tetrahedra 72 "gpuamg;gpuisai;gpuilu;gpujacobi;cusparse-bsr;cusparse-multicolor"
  ;;
irregular)
  bench unstructured 100 "gpuamg;gpuisai;gpuilu;viennacl;cusparse;cusparse-multicolor"
  ;;
one-thread)
  OMP_NUM_THREADS=1 bench poisson 160 gpuamg
  ;;
small)
  bench poisson 16,24 "gpuamg;gpuisai;ilu"
  ;;
stokes)
  ours="schur-gpuamg;schur-gpuamg -pc_gpuamg_resident false"
  bench stokes 64 "$ours" -ksp_type fgmres
  launcher=(mpiexec -n 16)
  bench stokes 64 "$ours;schur-hypre" -ksp_type fgmres
  ;;
maxwell)
  bench maxwell 58 "gpuams;gpuisai" -ksp_max_it 20000
  launcher=(mpiexec -n 16)
  bench maxwell 58 "gpuams;hypre-ams"
  ;;
*)
  echo "There is no set of measurements called $2." >&2
  exit 2
  ;;
esac
