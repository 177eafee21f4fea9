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

	// A vote of nine samples does not fit, so it gets what is left.
	vote := ledger.Reservation(budgets)
	granted, err := vote.Open(ctx, 9)
	fmt.Println("granted:", granted, err)

	// It is decided after three, and gives back the rest.
	if err := vote.Take(ctx, 3); err != nil {
		log.Fatal(err)
	}
	vote.Charge(budget.Cost{Tokens: 840, NanoUSD: 315_000})
	left, err := vote.Settle(ctx)
	fmt.Println("left:", *left, err)

	// Output:
	// granted: 7 <nil>
	// left: 4 <nil>
}
