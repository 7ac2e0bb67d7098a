module github.com/rewardlab/rewardlab

go 1.26.8

require (
	github.com/agnivade/levenshtein v1.2.2
	github.com/expr-lang/expr v1.18.2
	github.com/stretchr/testify v1.12.1
	go.yaml.in/yaml/v3 v3.0.6
	golang.org/x/sys v0.51.0
	pgregory.net/rapid v1.3.0
)
