# LangChain's SummarizationMiddleware keeps the latest messages, and has the model summarise the rest.
backend: summarization
