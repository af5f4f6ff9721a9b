"""The networks of other papers, behind the interface of Rastrum's own."""
