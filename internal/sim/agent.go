package sim

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	orderFormat  = "Order %d arrived with some items broken. Please refund those."
	refundFormat = `{"order":%d,"amount":%d}`
)

// A Tool is a function to offer the model.
type Tool struct {
	Name   string
	Schema string // of its arguments, as JSON
}

// AgentTools returns the tools that the [Agent] task calls.
func AgentTools() []Tool {
	return []Tool{
		{"look_up_order", `{"type":"object","required":["order"],"properties":{"order":{"type":"integer"}}}`},
		{"refund", `{"type":"object","required":["order","amount"],"properties":{"order":{"type":"integer"},"amount":{"type":"integer"}}}`},
	}
}

// RunTool returns the result of calling one of [AgentTools].
func RunTool(call ToolCall) string {
	order := gjson.Get(call.Arguments, "order").Int()
	if call.Name == "refund" {
		return fmt.Sprintf(`{"order":%d,"refunded":%d}`, order, gjson.Get(call.Arguments, "amount").Int())
	}
	price, broken := orderDetails(order)
	return fmt.Sprintf(`{"order":%d,"unit_price":%d,"broken":%d}`, order, price, broken)
}

func orderDetails(order int64) (price, broken int64) { return 5 + order%37, 2 + order%3 }

func orderProblem(rng *rand.Rand, _ int) Problem {
	order := 10000 + rng.Int64N(90000)
	price, broken := orderDetails(order)
	return Problem{fmt.Sprintf(orderFormat, order), fmt.Sprintf(refundFormat, order, price*broken)}
}

// actOnOrder takes the turn that follows the latest tool result.
func actOnOrder(a attempt, m []string) Reply {
	result, mistake := gjson.Parse(a.call.ToolResult).Map(), int64(a.mistake)
	switch {
	case result["refunded"].Exists():
		return a.say(apology(a, result["refunded"].Int()))
	case result["broken"].Exists():
		amount := result["unit_price"].Int() * (result["broken"].Int() + mistake)
		return Reply{Tools: []ToolCall{{"refund", fmt.Sprintf(refundFormat, result["order"].Int(), amount)}}}
	}
	return Reply{Tools: []ToolCall{{"look_up_order", fmt.Sprintf(`{"order":%d}`, int64(atoi(m[1]))+mistake)}}}
}

// apology is over 400 bytes long, as an agent's last turn often is.
func apology(a attempt, refunded int64) string {
	return strings.Join([]string{
		a.pick("I am sorry that part of your order reached you broken, and thank you for letting us know so quickly.",
			"Thank you for getting in touch, and my apologies for the state in which these items were delivered to you."),
		a.pick("I have looked up the order and checked the damaged items against what you paid for each of them.",
			"I found the order in our records, and worked out what the broken items cost from their unit price."),
		a.pick("There is no need to send anything back, and you are welcome to recycle the pieces wherever that is easiest.",
			"Please do not trouble to return them: you may dispose of the pieces in whichever way suits you the best."),
		fmt.Sprintf(a.pick("A refund of $%d is on its way to the card that you used, and should show on your statement within a few days.",
			"We have sent $%d back to your original means of payment, where it ought to appear before the week is out."), refunded),
	}, " ")
}
