python: gym:Blackjack-v1
value: values.py:is_paid_at_the_end
action_names: [stick, hit]
