#!/usr/bin/env bash
# Runs one of PETSc's tutorials, unmodified, with the plugin loaded by -dll_append.
# Usage: tutorials.sh PLUGIN PROGRAM, where PROGRAM's name is like ksp_ex2.
set -euo pipefail
plugin=$(readlink -f "$1")
program=$(readlink -f "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" # some tutorials write files

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# solve PREFIX TYPE ARGUMENT...: prints the iterations of each linear solve, all of which must converge.
solve() {
  local prefix=$1 type=$2
  shift 2
  "$program" -dll_append "$plugin" "-${prefix}pc_type" "$type" "-${prefix}ksp_converged_reason" "-${prefix}ksp_view" \
    "$@" >log 2>&1 || fail "$type $*: $(cat log)"
  if grep -q 'did not converge' log || ! grep -q 'solve converged' log; then fail "$type $*: $(cat log)"; fi
  [[ $type != gpu* ]] || grep -q 'last solve: resident on the device' log || fail "$type $* was not resident"
  awk '/^ *Linear .*solve converged/ {print $NF}' log
}

# compare PREFIX ARGUMENT...: gpuilu takes PCILU's iterations within 1, and gpuisai converges.
compare() {
  local prefix=$1 theirs ours isai
  shift
  theirs=$(solve "$prefix" ilu "$@")
  ours=$(solve "$prefix" gpuilu "$@")
  isai=$(solve "$prefix" gpuisai "$@")
  echo "$*: ilu ${theirs//$'\n'/ }; gpuilu ${ours//$'\n'/ }; gpuisai ${isai//$'\n'/ }"
  paste <(echo "$theirs") <(echo "$ours") | awk 'NF != 2 || ($1 - $2) ^ 2 > 1 {exit 1}' || fail "the counts differ"
}

# multigrid MOST ARGUMENT...: no solve with gpuamg takes more than so many iterations.
multigrid() {
  local most=$1 counts
  shift
  counts=$(solve "" gpuamg "$@")
  echo "$*: gpuamg ${counts//$'\n'/ }"
  awk -v most="$most" '$1 > most {exit 1}' <<<"$counts" || fail "gpuamg took more than $most iterations"
}

# nested OUTER INNER-PREFIX ARGUMENT...: gpuilu inside that type is resident, and takes ilu's iterations.
nested() {
  local outer=$1 inner=$2 theirs ours
  shift 2
  theirs=$(solve "" "$outer" "-${inner}pc_type" ilu "$@")
  ours=$(solve "" "$outer" "-${inner}pc_type" gpuilu "$@")
  echo "$outer $*: ilu ${theirs//$'\n'/ }; gpuilu ${ours//$'\n'/ }"
  grep -q 'last solve: resident on the device' log || fail "gpuilu in $outer was not resident"
  [[ $theirs == "$ours" ]] || fail "the counts differ"
}

# These Jacobians are not symmetric, so gpuicc, like PCICC, gets a flow slow enough for their upper triangle to do.
nonlinear() {
  compare "" "$@" -lidvelocity 100 -grashof 1e3 -snes_converged_reason
  compare "" "$@" -lidvelocity 100 -grashof 1e3 -snes_converged_reason -dm_mat_type baij
  solve "" gpuicc "$@" -lidvelocity 0.1 -grashof 1 -snes_converged_reason -ksp_gmres_restart 200
  solve "" gpuilu "$@" -pc_gpuilu_sweeps 3 -pc_gpuilu_warm_start -snes_converged_reason
  grep -q 'from the last factors' log || fail "no warm start"
}

# stokes_rates RATES ARGUMENT...: with gpuamg on a singular Schur complement, the errors fall at the rates that gamg gives.
stokes_rates() {
  local rates=$1
  shift
  "$program" -dll_append "$plugin" -sol quadratic -dm_plex_simplex 0 -vel_petscspace_degree 1 -pres_petscspace_degree 0 \
    -snes_convergence_estimate -snes_error_if_not_converged -ksp_atol 1e-10 -petscds_jac_pre 0 -pc_type fieldsplit \
    -pc_fieldsplit_type schur -pc_fieldsplit_schur_fact_type full -pc_fieldsplit_schur_precondition full \
    -fieldsplit_velocity_pc_type lu -fieldsplit_pressure_ksp_rtol 1e-10 -fieldsplit_pressure_pc_type gpuamg "$@" >log 2>&1 ||
    fail "$(cat log)"
  grep -qF "convergence rate: $rates" log || fail "$(cat log)"
}

# schur FIRST SECOND ARGUMENT...: with gpuamg for those fields, the split is resident, and takes the iterations that
# PETSc's own code does around it.
schur() {
  local blocks=("-fieldsplit_$1_pc_type" gpuamg "-fieldsplit_$2_pc_type" gpuamg -pc_fieldsplit_type schur) theirs ours
  shift 2
  theirs=$(solve "" fieldsplit "${blocks[@]}" -ksp_type fgmres "$@" -gpupc_nested false)
  ours=$(solve "" fieldsplit "${blocks[@]}" -ksp_type fgmres "$@")
  echo "schur $*: on the host ${theirs//$'\n'/ }; resident ${ours//$'\n'/ }"
  grep -q 'last solve: resident on the device$' log || fail "not resident: $(grep 'last solve' log)"
  [[ $theirs == "$ours" ]] || fail "the counts differ"
}
taylor_hood=(-dm_plex_simplex 0 -dm_refine 2 -vel_petscspace_degree 2 -pres_petscspace_degree 1 -snes_error_if_not_converged)

case $(basename "$program") in
ksp_ex2)
  for method in cg bcgs gmres; do compare "" -m 60 -n 60 -ksp_rtol 1e-8 -ksp_type $method; done
  "$program" -dll_append "$plugin" -pc_type gpuisai -help -log_view >log
  for word in -pc_gpuisai_{power,relaxations,sweeps,warm_start,precision,resident} -pc_factor_levels -gpupc_{device,nested} \
    GPUPC{Analysis,MatToDev,Factor,Invert,Pack,VecToDev,VecToHost}; do
    grep -q -e "$word" log || fail "-help and -log_view do not show $word"
  done
  ;;
ksp_ex45)
  compare "" -da_grid_x 25 -da_grid_y 25 -da_grid_z 25 -ksp_rtol 1e-8
  nested mg mg_levels_ -da_refine 2 -ksp_rtol 1e-8
  multigrid 12 -da_grid_x 25 -da_grid_y 25 -da_grid_z 25 -ksp_rtol 1e-8
  ;;
ksp_ex56)
  compare "" -ne 7 -ksp_rtol 1e-8 -two_solves
  for modes in true false; do multigrid 20 -ne 11 -ksp_rtol 1e-8 -two_solves -use_mat_nearnullspace $modes; done
  ;;
ksp_ex34)
  compare "" -da_dof 3 -dm_mat_type baij
  multigrid 10 -da_refine 1
  multigrid 10 -da_dof 3 -dm_mat_type baij
  ;;
ksp_ex43) compare stokes_ -mx 16 -my 16 -dm_mat_type baij ;;
snes_ex19)
  nonlinear -da_refine 2
  nested mg mg_levels_ -da_refine 3 -lidvelocity 10 -snes_error_if_not_converged
  nested fieldsplit fieldsplit_ -da_refine 2 -pc_fieldsplit_dm_splits false -snes_error_if_not_converged
  multigrid 20 -da_refine 4 -lidvelocity 100 -grashof 1e3 -snes_error_if_not_converged
  ;;
snes_ex62)
  stokes_rates "[1.4, 1.0]" -convest_num_refine 2
  stokes_rates "[1.3, 1.0]" -dm_plex_dim 3 -dm_refine 1 -convest_num_refine 1
  schur velocity pressure "${taylor_hood[@]}" -sol quadratic -pc_fieldsplit_schur_fact_type upper -fieldsplit_velocity_ksp_type preonly \
    -fieldsplit_pressure_ksp_type preonly
  ;;
snes_ex69)
  schur velocity pressure "${taylor_hood[@]}" -dm_plex_separate_marker -pc_use_amat -fieldsplit_velocity_ksp_type preonly \
    -fieldsplit_pressure_ksp_rtol 1e-2
  ;;
snes_ex70) schur 0 1 -nx 16 -ny 24 -pc_fieldsplit_schur_fact_type lower -user_pc ;;
ts_ex26) nonlinear -da_refine 2 -ts_type beuler -ts_max_steps 1 ;;
*) fail "no such tutorial" ;;
esac
