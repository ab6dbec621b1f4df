{-# OPTIONS_GHC -O0 #-}

-- | One of each kind of box: data, shared data, a thunk, a function, a mutable cell and bytes.
module Main (Entry (..), main, fibs, scale) where

import Control.Concurrent (newMVar)
import Control.DeepSeq (force)
import Control.Exception (evaluate)
import Data.ByteString.Char8 (ByteString)
import qualified Data.ByteString.Char8 as Bytes
import Example

data Entry = Entry
  { owner :: String,
    grade :: Char,
    payload :: ByteString,
    adjust :: Int -> Int -> Int,
    history :: [Int]
  }

fibs :: [Int]
fibs = 0 : 1 : add fibs (drop 1 fibs)

add :: [Int] -> [Int] -> [Int]
add (x : xs) (y : ys) = x + y : add xs ys
add _ _ = []

scale :: Int -> Int -> Int -> Int
scale factor offset x = factor * x + offset

main :: IO ()
main = do
  _ <- evaluate (fibs !! 3)
  name <- evaluate (force "ada")
  recent <- evaluate (drop 2 fibs)
  word <- evaluate (Bytes.drop 6 (Bytes.pack "hello world"))
  scaled <- evaluate (scale `applyTo` 42)
  cache <- newMVar =<< evaluate (Entry name 'x' word scaled recent)
  present ["cache" =: cache, "fibs" =: fibs]
