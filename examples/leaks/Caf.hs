-- | Leak: a CAF that holds a long list. Every ticket ever issued stays, since the code that prints
-- the summary refers to the head of the list. The cure is to compute a ticket from its number.
module Main (main, tickets) where

import Control.Exception (evaluate)
import Data.IORef
import Service

tickets :: [Int]
tickets = iterate (\ticket -> ticket * 48271 `mod` 2147483647) 1 -- the leak

issue :: IORef [Int] -> IO ()
issue unused = do
  ticket : rest <- readIORef unused
  _ <- evaluate ticket
  writeIORef unused rest

main :: IO ()
main = do
  unused <- newIORef tickets
  serve (const (issue unused)) $ do
    next <- head <$> readIORef unused
    print (length (takeWhile (/= next) tickets))
