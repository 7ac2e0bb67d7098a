python: gym:Taxi-v4
value: terminated # The passenger is delivered.
action_names: [south, north, east, west, pickup, dropoff]
