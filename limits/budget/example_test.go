package budget_test

import (
	"context"
	"fmt"
	"log"

	"github.com/scproxy/scproxy/limits/budget"
)

func ExampleReservation() {
	ctx := context.Background()
	ledger := budget.NewLedger(budget.NewMemory())
	budgets := []budget.Budget{
		{Owner: "tenant:search", Unit: budget.Samples, Per: budget.Month, Limit: 7, Degrade: true},
		{Owner: "total", Unit: budget.USD, Per: budget.Month, Limit: 50e9},
	}

	// A vote reserves five samples, and is decided after three.
	vote := ledger.Reservation(budgets)
	if _, err := vote.Open(ctx, 5); err != nil {
		log.Fatal(err)
	}
	if err := vote.Take(ctx, 3); err != nil {
		log.Fatal(err)
	}
	vote.Charge(budget.Cost{Tokens: 840, NanoUSD: 315_000})
	left, err := vote.Settle(ctx)
	fmt.Println("left:", *left, err)

	// The next vote of five does not fit, so it gets what is left.
	granted, err := ledger.Reservation(budgets).Open(ctx, 5)
	fmt.Println("granted:", granted, err)

	// Output:
	// left: 4 <nil>
	// granted: 4 <nil>
}
