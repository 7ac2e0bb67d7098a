# Which part of a machine has failed? Forty checks bear on that, and eleven may be made. It is too large to solve.
# The numbers are made up.
name: machine
ask_cost: 0.01
max_turns: 12
findings:
  - {name: cable_check_1, prevalence: 0.1, given: {cable: 0.80}}
  - {name: driver_check_1, prevalence: 0.1, given: {driver: 0.80}}
  - {name: disk_check_1, prevalence: 0.1, given: {disk: 0.80}}
  - {name: memory_check_1, prevalence: 0.1, given: {memory: 0.80}}
  - {name: board_check_1, prevalence: 0.1, given: {board: 0.80}}
  - {name: cable_check_2, prevalence: 0.1, given: {cable: 0.75}}
  - {name: driver_check_2, prevalence: 0.1, given: {driver: 0.75}}
  - {name: disk_check_2, prevalence: 0.1, given: {disk: 0.75}}
  - {name: memory_check_2, prevalence: 0.1, given: {memory: 0.75}}
  - {name: board_check_2, prevalence: 0.1, given: {board: 0.75}}
  - {name: cable_check_3, prevalence: 0.1, given: {cable: 0.70}}
  - {name: driver_check_3, prevalence: 0.1, given: {driver: 0.70}}
  - {name: disk_check_3, prevalence: 0.1, given: {disk: 0.70}}
  - {name: memory_check_3, prevalence: 0.1, given: {memory: 0.70}}
  - {name: board_check_3, prevalence: 0.1, given: {board: 0.70}}
  - {name: cable_check_4, prevalence: 0.1, given: {cable: 0.65}}
  - {name: driver_check_4, prevalence: 0.1, given: {driver: 0.65}}
  - {name: disk_check_4, prevalence: 0.1, given: {disk: 0.65}}
  - {name: memory_check_4, prevalence: 0.1, given: {memory: 0.65}}
  - {name: board_check_4, prevalence: 0.1, given: {board: 0.65}}
  - {name: cable_check_5, prevalence: 0.1, given: {cable: 0.60}}
  - {name: driver_check_5, prevalence: 0.1, given: {driver: 0.60}}
  - {name: disk_check_5, prevalence: 0.1, given: {disk: 0.60}}
  - {name: memory_check_5, prevalence: 0.1, given: {memory: 0.60}}
  - {name: board_check_5, prevalence: 0.1, given: {board: 0.60}}
  - {name: cable_check_6, prevalence: 0.1, given: {cable: 0.55}}
  - {name: driver_check_6, prevalence: 0.1, given: {driver: 0.55}}
  - {name: disk_check_6, prevalence: 0.1, given: {disk: 0.55}}
  - {name: memory_check_6, prevalence: 0.1, given: {memory: 0.55}}
  - {name: board_check_6, prevalence: 0.1, given: {board: 0.55}}
  - {name: cable_check_7, prevalence: 0.1, given: {cable: 0.50}}
  - {name: driver_check_7, prevalence: 0.1, given: {driver: 0.50}}
  - {name: disk_check_7, prevalence: 0.1, given: {disk: 0.50}}
  - {name: memory_check_7, prevalence: 0.1, given: {memory: 0.50}}
  - {name: board_check_7, prevalence: 0.1, given: {board: 0.50}}
  - {name: cable_check_8, prevalence: 0.1, given: {cable: 0.45}}
  - {name: driver_check_8, prevalence: 0.1, given: {driver: 0.45}}
  - {name: disk_check_8, prevalence: 0.1, given: {disk: 0.45}}
  - {name: memory_check_8, prevalence: 0.1, given: {memory: 0.45}}
  - {name: board_check_8, prevalence: 0.1, given: {board: 0.45}}
actions: [{name: fix_cable}, {name: fix_driver}, {name: fix_disk}, {name: fix_memory}, {name: fix_board}]
states:
  - {name: cable, group: low, utility: [1, 0, 0, 0, 0]}
  - {name: driver, group: low, utility: [0, 1, 0, 0, 0]}
  - {name: disk, group: moderate, utility: [0, 0, 1, 0, 0]}
  - {name: memory, group: moderate, utility: [0, 0, 0, 1, 0]}
  - {name: board, group: high, utility: [-1, -1, -1, -1, 1]}
families:
  - {name: broken, prior: {cable: 0.3, driver: 0.25, disk: 0.2, memory: 0.15, board: 0.1}}
