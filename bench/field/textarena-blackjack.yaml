python: textarena:Blackjack-v0
value: game_state.results_summary.win # of five hands
actions: ["[hit]", "[stand]", "I give up."]
